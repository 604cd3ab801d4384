// Selects a small set of preprocessor configurations that covers every `ifdef branch of a file.
#pragma once

#include "rtl/preprocess/lexer.h"

// Returns at least one configuration. Each is an array of bool, true for the active branches.
GPtrArray *ifdef_select_configurations(const LexedFile *lexed);

// Returns the configuration that activates branch `target`. Conditions that `target` does not
// depend on take their value from `condition_values`, indexed by branch. *is_excluded is set if
// `target` requires a defined macro to be undefined. The caller frees the result.
bool *ifdef_activate_branch(bool *is_excluded, const LexedFile *lexed, int32_t target,
                            const bool *condition_values);
