// The result of a call of the public API.
#pragma once

#include "api/cleanup.h"
#include "base/json.h"

struct rtlens_result {
    char *output;
    char *gate_failure; // may be NULL
    float *vectors;     // [row_count, column_count], or NULL
    size_t row_count, column_count;
};

// These take ownership of their argument.
rtlens_result *result_new_text(char *text);
rtlens_result *result_new_json(json_t *document);

// Returns an error unless `format` is JSON, text or `other_format`.
Status result_check_format(rtlens_format format, rtlens_format other_format);
