#include "base/output_directory.h"

#include "base/file.h"

#include <glib/gstdio.h>

Status output_directory_open(OutputDirectory **out, const char *path) {
    OutputDirectory directory = {.path = path, .is_new = !file_exists(path)};
    TRY(file_lock_directory(&directory.lock_fd, path));
    *out = g_memdup2(&directory, sizeof directory);
    return STATUS_OK;
}

void output_directory_close(OutputDirectory *directory) {
    if (directory->is_new) {
        g_rmdir(directory->path);
    }
    g_close(directory->lock_fd, NULL);
    g_free(directory);
}

static Status remove_stale_files(const char *directory, char **previous_names,
                                 const char *const *names, const char *removable_pattern) {
    for (; *previous_names; previous_names++) {
        g_autofree char *path = g_build_filename(directory, *previous_names, NULL);
        if (g_regex_match_simple(removable_pattern, *previous_names, 0, 0) &&
            !g_strv_contains(names, *previous_names) && g_unlink(path) != 0 && errno != ENOENT) {
            return error_failed("%s: cannot remove: %s", path, g_strerror(errno));
        }
    }
    return STATUS_OK;
}

Status output_directory_claim_files(const OutputDirectory *directory, const char *kind,
                                    const char *const *names, const char *removable_pattern) {
    g_autofree char *manifest_path = g_strdup_printf("%s/%s.files", directory->path, kind);
    g_autofree char *old_manifest = NULL;
    if (file_exists(manifest_path)) {
        TRY(file_read(&old_manifest, NULL, manifest_path));
    }
    g_auto(GStrv) previous_names = g_strsplit_set(old_manifest ? old_manifest : "", "\r\n", -1);
    g_autoptr(GString) manifest = g_string_new(NULL);
    for (const char *const *name = names; *name; name++) {
        g_autofree char *path = g_build_filename(directory->path, *name, NULL);
        if (file_exists(path) && !g_strv_contains((const char *const *)previous_names, *name)) {
            return error_input("%s is not from an earlier %s; move it, or choose another --out",
                               path, kind);
        }
        g_string_append_printf(manifest, "%s\n", *name);
    }
    // In this order, every generated file on disk is in the manifest even if the process is
    // interrupted.
    TRY(remove_stale_files(directory->path, previous_names, names, removable_pattern));
    return file_write(manifest_path, manifest->str, manifest->len);
}
