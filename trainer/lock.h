// An exclusive lock on a directory, held by one job. The OS releases it when the process exits.
#pragma once

#include "runtime/distributed/communicator.h"

typedef struct DirectoryLock DirectoryLock;
typedef enum { LOCK_OR_FAIL, LOCK_OR_WAIT } LockMode;

// Collective. Creates `directory` if necessary, and removes the temporary files left by a killed
// job.
Status lock_acquire(DirectoryLock **out, Communicator *group, const char *directory, LockMode mode);
void lock_release(DirectoryLock *lock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DirectoryLock, lock_release)

// Collective. Broadcasts whether `path` exists on rank 0, so that all ranks take the same branch.
Status lock_check_file_exists(bool *exists, Communicator *group, const char *path);
