// Tables and figures from the results.json of `task: noodle`. Missing numbers are displayed as
// dashes.
#pragma once

#include "reporting/report.h"

// A method's key in results.json and its label. noodle_methods is in display order.
typedef struct {
    const char *key, *label;
} NoodleMethodLabel;
enum { NOODLE_METHOD_COUNT = 9, NOODLE_CONTROL_COUNT = 2 };             // the controls are first
extern const NoodleMethodLabel noodle_methods[NOODLE_METHOD_COUNT + 1]; // terminated by {0}

// `split` is "random" or "families".
void noodle_add_figures(Document *document, const json_t *results, const char *split);

// Prints the tables for `train` and `eval`.
void noodle_print_results(FILE *stream, const json_t *results);
