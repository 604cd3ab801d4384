// Loads rtlens's optional plugins: the CUDA back end and the MPI transport.
#pragma once

#include "base/error.h"

typedef struct {
    const char *file;   // in . or ../lib/rtlens; see installation_find_file
    const char *symbol; // names a struct whose first member is its int version
    int version;
    const char *build_dependency; // build dependency, for the error message
    int flags;                    // additional dlopen flags
} Plugin;

// The library is never unloaded, since it may have started threads or registered exit handlers.
Status plugin_load(const void **out, Plugin plugin);
