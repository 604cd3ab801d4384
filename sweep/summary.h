// Prints a sweep's runs with their states and scores.
#pragma once

#include "sweep/sweep.h"

// Prints one row per run, the cause and log path below each failure, and the totals by state.
void summary_print_table(FILE *stream, const Sweep *sweep);
void summary_print_json(FILE *stream, const Sweep *sweep);

// Prints one line with the number of distinct stages of each kind that the runs need.
void summary_print_stages(FILE *stream, const Sweep *sweep);
