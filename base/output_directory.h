// A directory of generated files, with a manifest that tells the next command which of them it may
// replace.
#pragma once

#include "base/error.h"

typedef struct {
    const char *path; // borrowed
    int lock_fd;
    bool is_new;
} OutputDirectory;

// Creates and locks the directory. Fails if another command has locked it.
Status output_directory_open(OutputDirectory **out, const char *path);
// Also removes the directory if it is new and still empty.
void output_directory_close(OutputDirectory *directory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OutputDirectory, output_directory_close)

// Records in the manifest KIND.files that the caller will write `names` (relative paths,
// NULL-terminated). Fails if one exists that the previous manifest lacks. Removes the previous
// manifest's other files, if they match the regular expression `removable_pattern`.
Status output_directory_claim_files(const OutputDirectory *directory, const char *kind,
                                    const char *const *names, const char *removable_pattern);
