#include "sweep/attempt.h"

#include "base/file.h"
#include "base/log.h"
#include "trainer/run_directory.h"
#include "trainer/stop.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>

#define START_MARKER "--- started "

const char *const run_state_names[] = {"waiting", "stale",   "running", "stopped",
                                       "failed",  "not run", "done"};

Status attempt_open(int *log_fd, const char *directory, AttemptMode mode) {
    g_autofree char *path = g_build_filename(directory, RUN_LOG_NAME, NULL);
    TRY(file_make_directory(directory));
    g_autofd int descriptor = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor < 0) {
        return file_report_write_error(path);
    }
    struct flock lock = {.l_type = mode == ATTEMPT_EXCLUSIVE ? F_WRLCK : F_RDLCK};
    bool acquired = fcntl(descriptor, F_OFD_SETLK, &lock) == 0;
    if (!acquired && errno != EAGAIN && errno != EACCES) {
        return error_failed("%s: cannot lock: %s", path, g_strerror(errno));
    }
    *log_fd = acquired ? g_steal_fd(&descriptor) : -1;
    return STATUS_OK;
}

void attempt_log_start(int log_fd) {
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *timestamp = g_date_time_format(now, "%FT%TZ");
    dprintf(log_fd, START_MARKER "%s on %s\n", timestamp, g_get_host_name());
}

void attempt_log_error(int log_fd, const char *message) {
    dprintf(log_fd, LOG_ERROR_PREFIX "%s\n", message);
}

Status attempt_write_config(const SweepRun *run) {
    g_autofree char *path = g_build_filename(run->config.run->out, RUN_CONFIG_NAME, NULL);
    g_autofree char *yaml = config_to_yaml(run->config.settings, run->config.task->fields);
    TRY(file_make_directory(run->config.run->out));
    return file_write(path, yaml, strlen(yaml));
}

Status attempt_check_data(RunConfig *config, const char *data_hash) {
    TRY(run_config_compute_fingerprint(config, NULL));
    if (!g_str_equal(run_config_get_data_hash(config), data_hash)) {
        return error_input(
            "%s has changed since the sweep began: its hash is %s, expected %s; restart the sweep",
            config->run->data, run_config_get_data_hash(config), data_hash);
    }
    return STATUS_OK;
}

// Tests the lock without acquiring it, so that a status query never blocks a starting job.
static bool is_locked(const char *path) {
    g_autofd int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    struct flock lock = {.l_type = F_WRLCK};
    return descriptor >= 0 && fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

// For an unfinished run with no live attempt: sets the state and cause from the last error of the
// last attempt.
static void read_failure_cause(RunStatus *status) {
    g_autofree char *text = NULL;
    if (file_read(&text, NULL, status->log_path) != STATUS_OK || !*text) {
        return;
    }
    const char *start = g_strrstr(text, START_MARKER);
    const char *error = g_strrstr(start ? start : text, LOG_ERROR_PREFIX);
    const char *cause = error ? error + strlen(LOG_ERROR_PREFIX)
                              : "ended without a message, as after SIGKILL or a crash";
    status->cause = g_utf8_make_valid(cause, (gssize)strcspn(cause, "\n"));
    status->state = strstr(status->cause, STOP_MESSAGE_PREFIX) ? RUN_STOPPED : RUN_FAILED;
}

RunStatus run_status_read(const SweepRun *run) {
    const char *directory = run->config.run->out;
    RunStatus status = {.log_path = g_build_filename(directory, RUN_LOG_NAME, NULL)};
    bool was_locked = is_locked(status.log_path);
    RunRecord record = {.directory = directory, .fingerprint = run->config.fingerprint};
    if (run_directory_read_results(&status.results, &record) != STATUS_OK) {
        status.state = RUN_FAILED;
        status.cause = g_strdup(error_get_message());
    } else if (status.results) {
        status.state = RUN_DONE;
        return status;
    } else {
        read_failure_cause(&status);
    }
    record.directory = run->stale_directory;
    if (status.state == RUN_WAITING && run->stale_directory &&
        run_directory_read_results(&status.results, &record) == STATUS_OK) {
        status.state = RUN_STALE;
    }
    if (run->optional && status.state == RUN_FAILED) {
        status.state = RUN_SKIPPED;
    }
    if (was_locked ||
        is_locked(status.log_path)) { // an attempt may have started or ended meanwhile
        status.state = RUN_RUNNING;
        g_clear_pointer(&status.cause, g_free);
    }
    return status;
}

void run_status_clear(RunStatus *status) {
    g_free(status->cause);
    json_decref(status->results);
    g_free(status->log_path);
}
