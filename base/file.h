// Whole-file reads and atomic writes.
#pragma once

#include "base/error.h"

#include <errno.h>
#include <stdio.h>

// Sets the error message from errno after a failed write to `path`; evaluates to STATUS_FAILED.
#define file_report_write_error(path) error_failed("%s: cannot write: %s", path, g_strerror(errno))

// The caller frees *bytes, which is NUL-terminated. `size` may be NULL.
Status file_read(char **bytes, size_t *size, const char *path);
Status file_map(GMappedFile **out, const char *path);
Status file_write(const char *path, const void *bytes, size_t size);
Status file_make_directory(const char *path); // creates parents too
bool file_exists(const char *path);

// Creates the directory and locks it until *lock_fd is closed. Fails if another process has locked
// it.
Status file_lock_directory(int *lock_fd, const char *path);

// Syncs `temporary_path` to disk and atomically renames it to `path`.
Status file_commit(const char *temporary_path, const char *path);

// Streams to a temporary file that is renamed on commit. Freeing an uncommitted writer removes the
// file.
typedef struct {
    FILE *stream; // write errors are reported by file_writer_commit
    char *temporary_path;
    char *path;
} FileWriter;

Status file_writer_open(FileWriter **out, const char *path);
Status file_writer_commit(FileWriter *writer);
void file_writer_free(FileWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileWriter, file_writer_free)

// Opens an unlinked read-write file in the temporary directory.
Status file_open_temporary(int *descriptor);

// Removes temporary files left by killed FileWriters. The caller must have exclusive access to
// `directory`.
void file_remove_uncommitted(const char *directory);
