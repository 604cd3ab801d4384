// The axes of a sweep's grid: config keys, each with one or more values.
#pragma once

#include "base/config/config.h"

enum { SWEEP_MAX_RUNS = 10000 };

typedef struct {
    const ConfigField *field;
    char **values;     // in the syntax of an override's right-hand side
    bool in_run_name;  // whether the value is part of a run's name
    GQuark link_group; // axes with the same nonzero group are zipped instead of crossed
} Axis;

// Returns an empty array that owns its Axis elements.
GPtrArray *axes_new(void);
const Axis *axes_find(const GPtrArray *axes, const ConfigField *field);

// Returns the index of the first axis in the link group of axis `index`, which may be `index`
// itself.
guint axes_find_first_linked(const GPtrArray *axes, guint index);

// Finds the field that `key` names, either in full or by a unique last component.
Status axes_find_field(const ConfigField **out, const ConfigField *fields, const char *key);
// Returns whether the key of any field starts with `key` followed by a dot.
bool axes_is_section(const ConfigField *fields, const char *key);

// These validate the values and add an axis. The caller prefixes error messages with the source
// location.
Status axes_add(GPtrArray *axes, const ConfigField *field, char *const *values, bool in_run_name);
Status axes_add_folds(GPtrArray *axes, const ConfigField *fields, const char *fold_count_text);

// Adds each `key=a,b,...` or `folds=K`. If a key is repeated, the last one takes precedence. A last
// component that several stages have, such as `lr`, sets all of them as linked axes.
Status axes_add_overrides(GPtrArray *axes, const ConfigField *fields, char *const *overrides);

// Adds the axes of `overlay`, each replacing any axis with the same key. `axes` only borrows them.
void axes_overlay(GPtrArray *axes, const GPtrArray *overlay);
