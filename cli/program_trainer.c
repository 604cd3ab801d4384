// The commands and tasks of the GPU bundle's `rtlens_trainer`, which links without slang or
// libgit2.
#include "cli/program.h"

#include "trainer/locator/results.h"
#include "trainer/netflow/results.h"
#include "trainer/sites/site_results.h"

const Command *const program_commands[] = {
    &command_train, &command_eval, &command_selfcheck, &command_bench, &command_ranks, NULL,
};

const TaskEntry program_tasks[] = {
    {"locating", &task_locating, results_print_table},
    {"flows", &task_flows, netflow_results_print},
    {"sites", &task_sites, site_results_print},
    {0},
};
