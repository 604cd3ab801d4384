// Reads the versioned option structs of the public API.
#pragma once

#include "base/error.h"

// `*options` holds the defaults. Overwrites those that are within the caller's version of the
// struct.
#define options_read(options, caller_options)                                                      \
    options_read_bytes(options, sizeof *(options), caller_options)
Status options_read_bytes(void *options, size_t size, const void *caller_options);
