#include "sweep/sbatch.h"

// The output of --parsable is "ID" or "ID;CLUSTER".
#define DRY_RUN_JOB_ID "${job%%;*}"
#define DEPENDENCY_OPTION "--dependency=afterany:"

// Formats the selected indices as in "--array=0-3,7%2".
static char *format_array_option(JobArray array, int throttle) {
    GString *option = g_string_new(NULL);
    for (guint i = 0; i < array.task_count; i++) {
        if (array.selected[i] && (i == 0 || !array.selected[i - 1])) {
            g_string_append_printf(option, "%s%u", option->len ? "," : "--array=", i);
        } else if (array.selected[i] && (i + 1 == array.task_count || !array.selected[i + 1])) {
            g_string_append_printf(option, "-%u", i);
        }
    }
    if (throttle > 0) {
        g_string_append_printf(option, "%%%d", throttle);
    }
    return g_string_free(option, FALSE);
}

// The dependency is afterany, not afterok: after a failed stage the runs must still start, so that
// those that do not need it finish and the others record the cause.
static GStrv build_command(const Submission *submission, JobArray array) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "sbatch",
                            submission->dry_run && array.last_stage ? "--parsable" : NULL, NULL);
    g_strv_builder_take(builder, format_array_option(array, submission->throttle));
    if (array.dependency) {
        g_strv_builder_take(builder, g_strconcat(DEPENDENCY_OPTION, array.dependency, NULL));
    }
    g_strv_builder_add(builder, submission->script);
    if (array.last_stage) {
        g_strv_builder_take(builder, g_strconcat("--stage=", array.last_stage, NULL));
    }
    g_strv_builder_addv(builder, (const char **)submission->arguments);
    return g_strv_builder_end(builder);
}

static void print_command(char *const *command, bool captures_job_id) {
    fputs(captures_job_id ? "job=$(" : "", stdout);
    for (; *command; command++) {
        bool is_shell_safe = g_str_equal(*command, DEPENDENCY_OPTION DRY_RUN_JOB_ID) ||
                             g_regex_match_simple("^[\\w./=,+:%-]+\\z", *command, G_REGEX_RAW, 0);
        g_autofree char *quoted = is_shell_safe ? g_strdup(*command) : g_shell_quote(*command);
        printf("%s%s", quoted, command[1] ? " " : captures_job_id ? ")\n" : "\n");
    }
}

Status sbatch_submit_array(char **job_id, const Submission *submission, JobArray array) {
    g_auto(GStrv) command = build_command(submission, array);
    if (submission->dry_run) {
        print_command(command, array.last_stage != NULL);
        *job_id = g_strdup(DRY_RUN_JOB_ID);
        return STATUS_OK;
    }
    g_auto(GStrv) environment =
        g_environ_setenv(g_get_environ(), "RTLENS", submission->program, TRUE);
    environment = g_environ_setenv(environment, PLAN_VARIABLE, array.plan_path, TRUE);
    g_autofree char *output = NULL;
    g_autoptr(GError) error = NULL;
    int wait_status = 0;
    bool is_submitted = g_spawn_sync(NULL, command, environment, G_SPAWN_SEARCH_PATH, NULL, NULL,
                                     &output, NULL, &wait_status, &error) &&
                        g_spawn_check_wait_status(wait_status, &error);
    fputs(output ? output : "", stdout);
    if (!is_submitted) {
        return error_failed("sbatch: %s", error->message);
    }
    g_auto(GStrv) parts = g_regex_split_simple("^(?:Submitted batch job )?(\\d+)(?: on|;|$)",
                                               output, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
    *job_id = g_strv_length(parts) < 2 ? NULL : g_strdup(parts[1]);
    return STATUS_OK;
}
