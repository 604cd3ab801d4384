// Records the files and directories that a computation looked at, to tell cheaply whether running
// it again could give another result.
#pragma once

#include <glib.h>
#include <sys/stat.h>

typedef struct FileSnapshot FileSnapshot;

// Starts recording this thread's calls of the two functions below, until file_snapshot_stop.
FileSnapshot *file_snapshot_start(void);
void file_snapshot_stop(void);
void file_snapshot_free(FileSnapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileSnapshot, file_snapshot_free)

// stat(2). It also records the outcome, a failure included, if this thread is recording.
int file_snapshot_stat(const char *path, struct stat *file_stat);
// Records `path`, which need not exist, if this thread is recording.
void file_snapshot_add(const char *path);

// Whether every path is certain to be unchanged. A directory changes with its list of entries.
bool file_snapshot_is_current(const FileSnapshot *snapshot);
