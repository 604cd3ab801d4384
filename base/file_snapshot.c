#include "base/file_snapshot.h"

#include "base/parallel.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/sysmacros.h>

enum { PATHS_PER_CHUNK = 256 };

// A second write within one tick of a file system's clock leaves the ctime as it was.
static constexpr GTimeSpan FINE_TIMESTAMP_MARGIN = 50 * G_TIME_SPAN_MILLISECOND;
static constexpr GTimeSpan COARSE_TIMESTAMP_MARGIN = 3 * G_TIME_SPAN_SECOND;

// Zero for a path that cannot be reached. No program can set a ctime back, as it can an mtime.
typedef struct {
    uint64_t device, inode, size;
    int64_t ctime_seconds, ctime_nanoseconds, mtime_seconds, mtime_nanoseconds;
} FileVersion;

typedef struct {
    const char *path;
    FileVersion version;
} Observation;

struct FileSnapshot {
    GArray *observations;
    GHashTable *paths; // owns them
    gint64 started_at;
    bool is_racy; // a path changed too recently for its timestamp to reveal the next change
};

static thread_local FileSnapshot *recording;

FileSnapshot *file_snapshot_start(void) {
    recording = g_new(FileSnapshot, 1);
    *recording = (FileSnapshot){g_array_new(FALSE, FALSE, sizeof(Observation)),
                                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                .started_at = g_get_real_time()};
    return recording;
}

void file_snapshot_stop(void) {
    recording = NULL;
}

void file_snapshot_free(FileSnapshot *snapshot) {
    g_array_unref(snapshot->observations);
    g_hash_table_unref(snapshot->paths);
    g_free(snapshot);
}

// `file_stat` is NULL if `path` cannot be reached.
static void record_path(FileSnapshot *snapshot, const char *path, const struct stat *file_stat) {
    Observation observation = {.path = g_strdup(path)};
    if (file_stat) {
        struct timespec ctime = file_stat->st_ctim;
        observation.version = (FileVersion){
            file_stat->st_dev, file_stat->st_ino,         file_stat->st_size,        ctime.tv_sec,
            ctime.tv_nsec,     file_stat->st_mtim.tv_sec, file_stat->st_mtim.tv_nsec};
        GTimeSpan age = snapshot->started_at - ctime.tv_sec * G_USEC_PER_SEC - ctime.tv_nsec / 1000;
        snapshot->is_racy |=
            age < (ctime.tv_nsec ? FINE_TIMESTAMP_MARGIN : COARSE_TIMESTAMP_MARGIN);
    }
    g_hash_table_add(snapshot->paths, (char *)observation.path);
    g_array_append_val(snapshot->observations, observation);
}

int file_snapshot_stat(const char *path, struct stat *file_stat) {
    int result = stat(path, file_stat);
    int stat_errno = errno;
    if (recording && !g_hash_table_contains(recording->paths, path)) {
        record_path(recording, path, result == 0 ? file_stat : NULL);
    }
    errno = stat_errno;
    return result;
}

void file_snapshot_add(const char *path) {
    if (recording && !g_hash_table_contains(recording->paths, path)) {
        file_snapshot_stat(path, &(struct stat){0});
    }
}

// Unlike stat, this bypasses the attribute cache of NFS, as opening the file would.
static FileVersion read_version(const char *path) {
    struct statx status;
    if (statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status) != 0) {
        return (FileVersion){0};
    }
    return (FileVersion){makedev(status.stx_dev_major, status.stx_dev_minor),
                         status.stx_ino,
                         status.stx_size,
                         status.stx_ctime.tv_sec,
                         status.stx_ctime.tv_nsec,
                         status.stx_mtime.tv_sec,
                         status.stx_mtime.tv_nsec};
}

typedef struct {
    const GArray *observations;
    atomic_bool *has_changed;
} Comparison;

static void compare_versions(const void *argument, Chunk chunk) {
    const Comparison *comparison = argument;
    for (size_t i = chunk.first; i < chunk.end && !*comparison->has_changed; i++) {
        const Observation *observation = &g_array_index(comparison->observations, Observation, i);
        FileVersion version = read_version(observation->path);
        if (memcmp(&version, &observation->version, sizeof version) != 0) {
            *comparison->has_changed = true;
        }
    }
}

bool file_snapshot_is_current(const FileSnapshot *snapshot) {
    atomic_bool has_changed = snapshot->is_racy;
    parallel_for(snapshot->observations->len, PATHS_PER_CHUNK, compare_versions,
                 &(Comparison){snapshot->observations, &has_changed});
    return !has_changed;
}
