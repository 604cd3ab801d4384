#include "sweep/local.h"

#include "base/log.h"
#include "sweep/attempt.h"
#include "trainer/requeue.h"
#include "trainer/stop.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { CHILD_POLL_MICROSECONDS = 10000, LOCK_POLL_MICROSECONDS = 200000 };

Status sweep_check_single_process(void) {
    return comm_get_launch_size() == 1
               ? STATUS_OK
               : error_input("a whole sweep is one process, not %d ranks; start it without a "
                             "launcher, or give the ranks one run with --task N",
                             comm_get_launch_size());
}

static Status check_for_stop(void) {
    return stop_check(&(Communicator){.size = 1});
}

void sweep_set_parent_death_signal(gpointer) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

// A stop is forwarded as SIGTERM: a terminal already sends SIGINT to the child, and a second one
// would kill it.
static Status wait_for_child(GPid child) {
    int wait_status = 0;
    bool stopping = false;
    for (pid_t exited_pid; (exited_pid = waitpid(child, &wait_status, WNOHANG)) != child;) {
        if (exited_pid < 0) {
            return error_failed("cannot wait for the run: %s", g_strerror(errno));
        }
        if (!stopping && check_for_stop() != STATUS_OK) {
            stopping = true;
            kill(child, SIGTERM);
        }
        g_usleep(CHILD_POLL_MICROSECONDS);
    }
    if (!WIFSIGNALED(wait_status)) {
        return STATUS_OK; // the child has logged any error itself
    }
    TRY(check_for_stop()); // the signal arrived before the child installed its handlers
    return error_failed("killed by signal %d (%s)", WTERMSIG(wait_status),
                        g_strsignal(WTERMSIG(wait_status)));
}

static Status train_in_child(const SweepRun *run, const char *program, int log_fd) {
    TRY(attempt_write_config(run));
    g_autofree char *config_path = g_build_filename(run->config.run->out, RUN_CONFIG_NAME, NULL);
    g_auto(RunConfig) written_config = {0};
    TRY(run_config_load(&written_config, config_path, NULL));
    TRY(attempt_check_data(&written_config, run_config_get_data_hash(&run->config)));
    const char *const arguments[] = {program, "train", "--", config_path, NULL};
    GPid child = 0;
    g_autoptr(GError) error = NULL;
    if (!g_spawn_async_with_fds(NULL, (char **)arguments, NULL, G_SPAWN_DO_NOT_REAP_CHILD,
                                sweep_set_parent_death_signal, NULL, &child, -1, log_fd, log_fd,
                                &error)) {
        return error_failed("%s", error->message);
    }
    return wait_for_child(child);
}

static RunState get_run_state(const SweepRun *run) {
    g_auto(RunStatus) status = run_status_read(run);
    return status.state;
}

// Returns false if another job holds the run's lock.
static bool attempt_run(const Sweep *sweep, guint index, const char *program) {
    const SweepRun *run = sweep->runs->pdata[index];
    g_autofd int log_fd = -1;
    if (get_run_state(run) == RUN_DONE) {
        return true;
    }
    if (attempt_open(&log_fd, run->config.run->out, ATTEMPT_EXCLUSIVE) != STATUS_OK) {
        log_error("%s", error_get_message());
        return true;
    }
    if (log_fd < 0) {
        return false;
    }
    log_info("[%u/%u] %s: %s/" RUN_LOG_NAME, index + 1, sweep->runs->len, run->name,
             run->config.run->out);
    attempt_log_start(log_fd);
    requeue_watch_stages(run->config.run->stage_cache);
    if (train_in_child(run, program, log_fd) != STATUS_OK) {
        attempt_log_error(log_fd, error_get_message());
    }
    g_clear_fd(&log_fd, NULL);
    g_auto(RunStatus) status = run_status_read(run);
    if (status.state == RUN_DONE) {
        requeue_record_progress();
    } else if (status.state == RUN_FAILED) {
        log_warning("%s failed: %s", run->name, status.cause);
    } else if (status.state == RUN_SKIPPED) {
        log_info("%s is optional, and was not run: %s", run->name, status.cause);
    }
    return true;
}

// Fails only on a stop signal.
static Status attempt_all_runs(const Sweep *sweep, const char *program) {
    guint run_count = sweep->runs->len;
    g_autofree bool *attempted = g_new0(bool, run_count);
    for (guint remaining_count = run_count, round = 0; remaining_count > 0; round++) {
        if (round == 1) {
            log_info("waiting for the runs that another job has locked");
        }
        g_usleep(round > 0 ? LOCK_POLL_MICROSECONDS : 0);
        for (guint i = 0; i < run_count; i++) {
            if (!attempted[i] && attempt_run(sweep, i, program)) {
                attempted[i] = true;
                remaining_count--;
            }
            TRY(check_for_stop());
        }
    }
    return STATUS_OK;
}

Status sweep_run_locally(const Sweep *sweep, const char *program) {
    signal(SIGCHLD, SIG_DFL); // waitpid fails if SIGCHLD is inherited as ignored
    stop_install_handlers();
    Status status = attempt_all_runs(sweep, program);
    if (stop_should_requeue()) {
        requeue_slurm_job();
    }
    TRY(status);
    guint run_count = sweep->runs->len;
    guint unfinished_count = 0;
    for (guint i = 0; i < run_count; i++) {
        RunState state = get_run_state(sweep->runs->pdata[i]);
        unfinished_count += state != RUN_DONE && state != RUN_SKIPPED;
    }
    return unfinished_count == 0
               ? STATUS_OK
               : error_failed("%u of %u runs did not finish; the same command retries them",
                              unfinished_count, run_count);
}
