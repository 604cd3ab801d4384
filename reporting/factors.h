// The factors of an ablation: the settings in which a list of locator run groups differ.
#pragma once

#include "reporting/runs.h"

// Settings that always change together, as those that `lr=` sets, are one factor.
typedef struct {
    GPtrArray *keys;
    GPtrArray *values; // by group: the distinct values of `keys`, as text
    guint *levels;     // by group: the index of the first group with the same values
} Factor;

// Returns the Factors of `groups` (of RunGroup), in the order of the training config's keys.
GPtrArray *factors_find(const GPtrArray *groups);

// Returns the value of `key` in the settings of `group`, or its default. The caller frees it.
char *factors_format_setting(const RunGroup *group, const char *key);
// Returns the number of keys of `factors` that `group` has at other than their default values.
guint factors_count_changed_keys(const GPtrArray *factors, const RunGroup *group);
