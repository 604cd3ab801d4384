// The CSV files of an input path: the file itself, or all those under it if it is a directory.
#pragma once

#include "base/error.h"

// Appends the paths to `files`, sorted. `files` must have g_free as its free function.
Status csv_directory_list_files(GPtrArray *files, const char *path);

// Returns the suffix of `file` that is relative to `path`, or its basename if the two are equal.
const char *csv_directory_get_relative_path(const char *path, const char *file);

// Hashes the files' contents and, for a directory, their relative paths. The caller frees *hash.
Status csv_directory_compute_hash(char **hash, const char *path);
