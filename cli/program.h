// The commands and tasks of an executable. Each executable links one program_*.c, which defines
// them.
#pragma once

#include "cli/command.h"
#include "trainer/task.h"

extern const Command *const program_commands[]; // NULL-terminated, in the order of `rtlens --help`
extern const TaskEntry program_tasks[];         // ends with a NULL name

extern const Command command_locate;
extern const Command command_trace;
extern const Command command_mcp;
extern const Command command_blocks;
extern const Command command_graph;
extern const Command command_scan;
extern const Command command_classify;
extern const Command command_embed;
extern const Command command_mine;
extern const Command command_import;
extern const Command command_export;
extern const Command command_statistics;
extern const Command command_fetch;
extern const Command command_train;
extern const Command command_eval;
extern const Command command_sweep;
extern const Command command_report;
extern const Command command_selfcheck;
extern const Command command_bench;
extern const Command command_ranks;
extern const Command command_manual;
