// Plans the jobs that train a sweep's shared stages before the runs that need them, so that no job
// waits for another while it holds a GPU.
#pragma once

#include "sweep/sweep.h"

typedef enum { TASK_SELECTED, TASK_DONE, TASK_ACTIVE } TaskState; // active: queued or running

typedef struct {
    // [component][run]: whether a job trains that run's stages up to `component`. The jobs of one
    // component share only stages that the jobs of earlier components train.
    bool *stage_jobs[COMPONENT_COUNT];
    bool *prerequisites; // [run]: active runs that will train a stage which a selected run needs
} StagePlan;

// `states` has one entry per run.
StagePlan stage_plan_new(const Sweep *sweep, const TaskState *states);
void stage_plan_clear(StagePlan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StagePlan, stage_plan_clear)
