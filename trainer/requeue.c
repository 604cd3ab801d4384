#include "trainer/requeue.h"

#include "base/log.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <sys/wait.h>

static struct {
    char *stage_cache;
    int64_t initial_size;
    bool has_progress;
} watch;

// A stage's checkpoint holds its metrics so far, and its embeddings are appended to, so their sizes
// change with every step that is saved.
static int64_t sum_stage_file_sizes(const char *stage_cache) {
    int64_t size = 0;
    g_autoptr(GDir) stages = g_dir_open(stage_cache, 0, NULL);
    for (const char *stage; stages && (stage = g_dir_read_name(stages));) {
        g_autofree char *directory = g_build_filename(stage_cache, stage, NULL);
        g_autoptr(GDir) files = g_dir_open(directory, 0, NULL);
        for (const char *name; files && (name = g_dir_read_name(files));) {
            g_autofree char *path = g_build_filename(directory, name, NULL);
            GStatBuf info;
            size += g_stat(path, &info) == 0 ? info.st_size : 0;
        }
    }
    return size;
}

static bool has_made_progress(void) {
    return watch.has_progress ||
           (watch.stage_cache && sum_stage_file_sizes(watch.stage_cache) != watch.initial_size);
}

static bool is_restarted_job(void) {
    const char *restart_count = g_getenv("SLURM_RESTART_COUNT");
    return restart_count && g_ascii_strtoll(restart_count, NULL, 10) > 0;
}

void requeue_watch_stages(const char *stage_cache) {
    if (is_restarted_job()) {
        watch.has_progress = has_made_progress();
        g_set_str(&watch.stage_cache, stage_cache);
        watch.initial_size = sum_stage_file_sizes(stage_cache);
    }
}

void requeue_record_progress(void) {
    watch.has_progress = true;
}

// For one task of an array, SLURM_JOB_ID equals the array's ID, which would requeue every task.
static char *get_job_id(void) {
    const char *array_job_id = g_getenv("SLURM_ARRAY_JOB_ID");
    const char *array_task_id = g_getenv("SLURM_ARRAY_TASK_ID");
    return array_job_id && array_task_id ? g_strconcat(array_job_id, "_", array_task_id, NULL)
                                         : g_strdup(g_getenv("SLURM_JOB_ID"));
}

// The SIGTERM that follows a requeue can reach scontrol before it exits.
static bool was_terminated(int wait_status) {
    return WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGTERM;
}

void requeue_slurm_job(void) {
    g_autofree char *job_id = get_job_id();
    if (!job_id || !*job_id) {
        return;
    }
    if (is_restarted_job() && !has_made_progress()) {
        log_warning("Slurm job %s saved no progress since its restart, so it is not requeued; "
                    "submit it again with a longer --time",
                    job_id);
        return;
    }
    log_info("requeueing Slurm job %s", job_id);
    char *command[] = {"scontrol", "requeue", job_id, NULL};
    g_autoptr(GError) error = NULL;
    int wait_status = 0;
    // With descriptors left open, GLib avoids fork(), which is unsafe in a process that uses RDMA.
    GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_LEAVE_DESCRIPTORS_OPEN;
    if (g_spawn_sync(NULL, command, NULL, flags, NULL, NULL, NULL, NULL, &wait_status, &error) &&
        !was_terminated(wait_status)) {
        g_spawn_check_wait_status(wait_status, &error);
    }
    if (error) {
        log_warning("'scontrol requeue %s' failed, so submit the job again to resume it: %s",
                    job_id, error->message);
    }
}
