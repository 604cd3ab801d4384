// The per-process state of a job: its communicator and its device.
#pragma once

#include "runtime/distributed/communicator.h"

// Notified when each stage of a run starts and ends. `notify` may be NULL.
typedef struct {
    void (*notify)(void *state, const char *stage, bool has_ended);
    void *state;
} StageObserver;

typedef struct {
    Communicator *group;
    Device *device;
    StageObserver observer;
} Job;

// Collective. Logs the device name to stderr and installs the stop signal handlers. Call job_finish
// afterwards, even on failure.
Status job_start(Job *job, DeviceChoice device, Precision precision, double timeout_seconds);

// Closes the job and returns `status`, the result of its work. A failure aborts every rank. After a
// stop on SIGUSR1 or SIGUSR2 it requeues the Slurm job, so release all locks first.
Status job_finish(Job *job, Status status);
