#include "sweep/slurm_queue.h"

#include "base/file.h"

#include <string.h>

static char *get_task_id_path(const SweepRun *run) {
    return g_build_filename(run->config.run->out, "slurm.task", NULL);
}

Status slurm_queue_record_tasks(const Sweep *sweep, const bool *selected, const char *job_id) {
    for (guint i = 0; i < sweep->runs->len; i++) {
        g_autofree char *path = get_task_id_path(sweep->runs->pdata[i]);
        g_autofree char *task_id = g_strdup_printf("%s_%u\n", job_id, i);
        TRY(selected[i] ? file_write(path, task_id, strlen(task_id)) : STATUS_OK);
    }
    return STATUS_OK;
}

// squeue rejects --jobs with an ID that Slurm has purged, so this lists all of the user's tasks.
static Status list_queued_tasks(GStrv *task_ids) {
    char *command[] = {"squeue", "--me", "--all", "--array", "--noheader", "--format=%i", NULL};
    g_autofree char *output = NULL;
    g_autoptr(GError) error = NULL;
    int wait_status = 0;
    if (!g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, NULL,
                      &wait_status, &error) ||
        !g_spawn_check_wait_status(wait_status, &error)) {
        return error_failed("cannot tell which runs are already queued: squeue: %s",
                            error->message);
    }
    *task_ids = g_strsplit_set(output, " \n", -1);
    return STATUS_OK;
}

Status slurm_queue_find_task(char **task_id, GStrv *queued_ids, const SweepRun *run) {
    g_autofree char *path = get_task_id_path(run);
    g_autofree char *submitted_id = NULL;
    *task_id = NULL;
    if (!file_exists(path)) {
        return STATUS_OK;
    }
    TRY(file_read(&submitted_id, NULL, path));
    TRY(*queued_ids ? STATUS_OK : list_queued_tasks(queued_ids));
    if (g_strv_contains((const char *const *)*queued_ids, g_strchomp(submitted_id))) {
        *task_id = g_steal_pointer(&submitted_id);
    }
    return STATUS_OK;
}
