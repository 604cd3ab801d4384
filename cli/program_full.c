// The commands and tasks of `rtlens`.
#include "cli/program.h"

#include "reporting/noodle.h"
#include "trainer/locator/results.h"
#include "trainer/netflow/results.h"
#include "trainer/sites/site_results.h"
#include "trainer/trojan/scorer/task.h"

const Command *const program_commands[] = {
    &command_locate,   &command_trace,
    &command_blocks,   &command_graph,
    &command_scan,     &command_mcp,
    &command_classify, &command_embed,
    &command_mine,     &command_import,
    &command_export,   &command_statistics,
    &command_fetch,    &command_train,
    &command_eval,     &command_sweep,
    &command_report,   &command_selfcheck,
    &command_bench,    &command_ranks,
    &command_manual,   NULL,
};

const TaskEntry program_tasks[] = {
    {"locating", &task_locating, results_print_table},
    {"flows", &task_flows, netflow_results_print},
    {"noodle", &task_noodle, noodle_print_results},
    {"screener", &task_screener, scorer_print_results},
    {"sites", &task_sites, site_results_print},
    {0},
};
