// Size-limited read of a user's file, which may be a pipe or an endless device.
#pragma once

#include "base/error.h"

typedef struct {
    int max_mib;
    const char *description; // for error messages, such as "a source file"
} ReadLimit;

// Like file_read, but rejects a file larger than `limit`; without reading it, if its size is known.
Status bounded_read_file(char **bytes, size_t *size, const char *path, ReadLimit limit);
