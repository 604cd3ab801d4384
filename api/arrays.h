// Builds the rtlens_arrays that the API returns.
#pragma once

#include "include/rtlens/rtlens.h"

#include <glib.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(rtlens_arrays, rtlens_arrays_free)

rtlens_arrays *arrays_new(void);

// Both return the zero-filled data of a new array. `name` must be a static string.
void *arrays_add_vector(rtlens_arrays *arrays, const char *name, rtlens_element_type type,
                        size_t length);
void *arrays_add_matrix(rtlens_arrays *arrays, const char *name, rtlens_element_type type,
                        size_t row_count, size_t column_count);
// Adds `array`, and takes ownership of its g_malloc'ed data.
void arrays_adopt(rtlens_arrays *arrays, rtlens_array array);

// Returns a copy of `text` that `arrays` owns, or "" for NULL.
const char *arrays_copy_string(rtlens_arrays *arrays, const char *text);
