// `rtlens sweep`: lists, runs, submits or shows a grid of training runs.
#include "base/installation.h"
#include "cli/command.h"
#include "runtime/distributed/communicator.h"
#include "sweep/job_array.h"
#include "sweep/local.h"
#include "sweep/mining.h"
#include "sweep/names.h"
#include "sweep/summary.h"

typedef struct {
    gboolean dry_run, status, count;
    char *task, *script, *repository, *format, *stage, *throttle;
    int is_json;
    guint64 job_limit; // 0 without --throttle
} SweepOptions;

static void options_clear(SweepOptions *options) {
    g_free(options->task);
    g_free(options->script);
    g_free(options->repository);
    g_free(options->format);
    g_free(options->stage);
    g_free(options->throttle);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SweepOptions, options_clear)

static Status parse_options(SweepOptions *options, GStrv *operands, const Command *command,
                            char **arguments) {
    static const char *const formats[] = {"text", "json", NULL};
    const GOptionEntry entries[] = {
        {"dry-run", 0, 0, G_OPTION_ARG_NONE, &options->dry_run,
         "Check and list the runs, or with --slurm print the command", NULL},
        {"status", 0, 0, G_OPTION_ARG_NONE, &options->status, "Show each run's state and scores",
         NULL},
        {"slurm", 0, 0, G_OPTION_ARG_FILENAME, &options->script,
         "Submit the unfinished runs as a job array", "SCRIPT"},
        {"throttle", 0, 0, G_OPTION_ARG_FILENAME, &options->throttle,
         "With --slurm, run at most N jobs at once", "N"},
        {"count", 0, 0, G_OPTION_ARG_NONE, &options->count, "Print the number of runs", NULL},
        {"task", 0, 0, G_OPTION_ARG_FILENAME, &options->task,
         "Train only run N, counted from 0, in this process", "N"},
        {"stage", 0, 0, G_OPTION_ARG_FILENAME, &options->stage,
         "With --task, only train its stages up to NAME into the stage cache", "NAME"},
        {"repo", 0, 0, G_OPTION_ARG_FILENAME, &options->repository,
         "The clone to mine, for a file with 'mining'", "GIT"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &options->format,
         "How to print the results (default: text)", "text|json"},
        {0}};
    TRY(command_parse_arguments(operands, command, arguments, entries, 1, -1));
    int mode_count = (options->dry_run || options->script) + options->status + options->count +
                     (options->task != NULL);
    if (mode_count > 1) {
        return error_input("choose one of --dry-run, --status, --count, --task and --slurm; only "
                           "--slurm and --dry-run can be combined");
    }
    if ((options->stage && !options->task) || (options->throttle && !options->script)) {
        return error_input("--stage requires --task, and --throttle requires --slurm");
    }
    if (options->throttle && !g_ascii_string_to_unsigned(options->throttle, 10, 1, G_MAXINT,
                                                         &options->job_limit, NULL)) {
        return error_input("--throttle must be a positive integer, not '%s'", options->throttle);
    }
    return choice_parse(&options->is_json, "--format", options->format, formats);
}

static Status run_array_task(const SweepOptions *options, char *const *operands) {
    guint64 task_index = 0;
    if (!g_ascii_string_to_unsigned(options->task, 10, 0, G_MAXINT, &task_index, NULL)) {
        return error_input("--task must be a zero-based run index, not '%s'", options->task);
    }
    g_autoptr(json_t) results = NULL;
    Status status = job_array_run_task(&results, operands, (guint)task_index, options->stage);
    if (status != STATUS_OK) {
        return comm_abort_early(status);
    }
    return run_print_results(stdout, results, options->is_json);
}

static void print_summary(const SweepOptions *options, const Sweep *sweep) {
    (options->is_json ? summary_print_json : summary_print_table)(stdout, sweep);
    if (options->dry_run && !options->is_json) {
        summary_print_stages(stdout, sweep);
    }
}

static Status start_sweep(const SweepOptions *options, char *const *operands) {
    TRY(sweep_check_single_process());
    g_autofree char *executable_path =
        installation_find_file("rtlens", (const char *[]){"../bin", ".", NULL});
    if (!executable_path) {
        return error_failed("cannot find the rtlens executable that belongs to this library");
    }
    SweepMining mining = {operands, options->repository, options->dry_run ? NULL : executable_path};
    g_autoptr(Sweep) sweep = NULL;
    TRY(sweep_mine_dataset(&mining));
    TRY(sweep_load(&sweep, operands));
    if (!options->dry_run) {
        TRY(sweep_write_statistics(&mining, sweep));
        TRY(names_update_report_names(sweep));
    }
    if (options->script) {
        return job_array_submit(sweep, &(Submission){options->script, operands, executable_path,
                                                     options->dry_run, (int)options->job_limit});
    }
    Status status = sweep_run_locally(sweep, executable_path);
    g_autofree char *message =
        g_strdup(error_get_message()); // reading a run's state may overwrite it
    print_summary(options, sweep);
    fflush(stdout);
    return status == STATUS_OK ? STATUS_OK : error_failed("%s", message);
}

static Status run_sweep_command(const Command *command, char **arguments) {
    g_auto(SweepOptions) options = {0};
    g_auto(GStrv) operands = NULL;
    TRY(parse_options(&options, &operands, command, arguments));
    if (options.task) {
        return run_array_task(&options, operands);
    }
    if (options.script || !(options.count || options.status || options.dry_run)) {
        return start_sweep(&options, operands);
    }
    g_autoptr(Sweep) sweep = NULL;
    TRY(sweep_mine_dataset(&(SweepMining){operands, options.repository, NULL}));
    TRY(sweep_load(&sweep, operands));
    if (options.count) {
        printf("%u\n", sweep->runs->len);
    } else {
        print_summary(&options, sweep);
    }
    return STATUS_OK;
}

const Command command_sweep = {
    "sweep", "FILE [KEY=VALUE[,VALUE...]...]", "Train a grid of runs, here or as a Slurm job array",
    "rtlens sweep configs/paper/rtlocating.yaml data=data/opentitan router.lr=1e-3,3e-3 seed=1,2",
    run_sweep_command};
