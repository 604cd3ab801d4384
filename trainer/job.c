#include "trainer/job.h"

#include "base/log.h"
#include "trainer/requeue.h"
#include "trainer/stop.h"

Status job_start(Job *job, DeviceChoice device, Precision precision, double timeout_seconds) {
    *job = (Job){0};
    TRY(comm_open(&job->group, timeout_seconds));
    stop_install_handlers(); // after MPI initialization, which may install its own handlers
    TRY(device_open(&job->device, device, job->group->local_rank));
    device_set_precision(job->device, precision);
    TRY(comm_attach_device(job->group, job->device));
    log_info("device: %s", device_get_name(job->device));
    return STATUS_OK;
}

// Closing the communicator keeps the other ranks alive until rank 0 has saved the checkpoint and
// requeued the job: a launcher may kill all ranks as soon as one exits with a failure.
Status job_finish(Job *job, Status status) {
    if (job->group && status != STATUS_OK) {
        if (!stop_get_signal()) {
            comm_abort(job->group, status);
        } else if (comm_is_root(job->group) && stop_should_requeue()) {
            requeue_slurm_job();
        }
    }
    g_clear_pointer(&job->group, comm_close);
    g_clear_pointer(&job->device, device_close);
    return status;
}
