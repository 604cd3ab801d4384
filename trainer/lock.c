#include "trainer/lock.h"

#include "base/file.h"
#include "base/log.h"
#include "trainer/stop.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

enum { POLL_INTERVAL_MICROSECONDS = 100000 };

struct DirectoryLock {
    int descriptor; // -1 on all ranks but rank 0
};

static Status try_lock(bool *acquired, DirectoryLock *lock, const char *directory) {
    g_autofree char *path = g_build_filename(directory, ".lock", NULL);
    if (lock->descriptor < 0) {
        TRY(file_make_directory(directory));
        lock->descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    }
    *acquired = lock->descriptor >= 0 && flock(lock->descriptor, LOCK_EX | LOCK_NB) == 0;
    if (!*acquired && errno != EWOULDBLOCK) {
        return error_failed("%s: cannot lock: %s", path, g_strerror(errno));
    }
    return STATUS_OK;
}

Status lock_acquire(DirectoryLock **out, Communicator *group, const char *directory,
                    LockMode mode) {
    g_autoptr(DirectoryLock) lock = g_new(DirectoryLock, 1);
    lock->descriptor = -1;
    for (bool is_first_attempt = true;; is_first_attempt = false) {
        bool acquired = false;
        if (comm_is_root(group)) {
            TRY(try_lock(&acquired, lock, directory));
        }
        TRY(comm_broadcast(group, &acquired, sizeof acquired));
        if (acquired) {
            break;
        }
        if (mode == LOCK_OR_FAIL) {
            return error_failed("%s is in use by another job", directory);
        }
        if (is_first_attempt) {
            log_info("waiting for another job to finish %s", directory);
        }
        TRY(stop_check(group));
        g_usleep(POLL_INTERVAL_MICROSECONDS);
    }
    if (comm_is_root(group)) {
        file_remove_uncommitted(directory);
    }
    *out = g_steal_pointer(&lock);
    return STATUS_OK;
}

void lock_release(DirectoryLock *lock) {
    if (lock->descriptor >= 0) {
        close(lock->descriptor);
    }
    g_free(lock);
}

Status lock_check_file_exists(bool *exists, Communicator *group, const char *path) {
    *exists = comm_is_root(group) && file_exists(path);
    return comm_broadcast(group, exists, sizeof *exists);
}
