#include "sweep/stage_plan.h"

typedef struct {
    guint run_counts[TASK_ACTIVE + 1]; // by TaskState
    guint first_runs[TASK_ACTIVE + 1];
} StageUse;

// Returns, for each run, the use of its stage `component`, or NULL. `uses` owns the entries.
static StageUse **count_uses(GHashTable *uses, const Sweep *sweep, const TaskState *states,
                             ModelComponent component) {
    StageUse **uses_by_run = g_new0(StageUse *, sweep->runs->len);
    for (guint i = 0; i < sweep->runs->len; i++) {
        g_autofree char *key = sweep_run_compute_stage_key(sweep->runs->pdata[i], component);
        if (!key) {
            continue;
        }
        StageUse *use = g_hash_table_lookup(uses, key);
        if (!use) {
            use = g_new0(StageUse, 1);
            g_hash_table_insert(uses, g_steal_pointer(&key), use);
        }
        if (use->run_counts[states[i]]++ == 0) {
            use->first_runs[states[i]] = i;
        }
        uses_by_run[i] = use;
    }
    return uses_by_run;
}

// A stage needs no job of its own if all of its runs also share the next stage, whose job trains
// both. So the stages are visited last to first.
StagePlan stage_plan_new(const Sweep *sweep, const TaskState *states) {
    guint run_count = sweep->runs->len;
    StagePlan plan = {.prerequisites = g_new0(bool, run_count)};
    g_autofree guint *next_stage_run_counts = g_new0(guint, run_count);
    for (int component = COMPONENT_COUNT - 1; component >= 0; component--) {
        plan.stage_jobs[component] = g_new0(bool, run_count);
        g_autoptr(GHashTable) uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        g_autofree StageUse **uses_by_run =
            count_uses(uses, sweep, states, (ModelComponent)component);
        for (guint i = 0; i < run_count; i++) {
            const StageUse *use = uses_by_run[i];
            if (!use || states[i] != TASK_SELECTED || use->run_counts[TASK_DONE] > 0) {
                continue;
            }
            guint selected_count = use->run_counts[TASK_SELECTED];
            if (use->run_counts[TASK_ACTIVE] > 0) {
                plan.prerequisites[use->first_runs[TASK_ACTIVE]] = true;
            } else if (use->first_runs[TASK_SELECTED] == i) {
                plan.stage_jobs[component][i] = selected_count > MAX(next_stage_run_counts[i], 1);
            }
            next_stage_run_counts[i] = selected_count;
        }
    }
    return plan;
}

void stage_plan_clear(StagePlan *plan) {
    for (ModelComponent component = 0; component < COMPONENT_COUNT; component++) {
        g_free(plan->stage_jobs[component]);
    }
    g_free(plan->prerequisites);
}
