// `task: screener`: trains the candidate scorer's network on generated and real Trojans.
#pragma once

#include "trainer/task.h"

extern const Task task_screener;

void scorer_print_results(FILE *stream, const json_t *results);
