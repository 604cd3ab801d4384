#include "base/root_directories.h"

#include <stdlib.h>
#include <string.h>

static thread_local char *const *current_roots;

Status root_directories_resolve(GStrv *real_paths, const char *const *directories) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (; *directories; directories++) {
        g_autofree char *real_path = realpath(*directories, NULL);
        if (!real_path || !g_file_test(real_path, G_FILE_TEST_IS_DIR)) {
            return error_input("%s is not a directory", *directories);
        }
        g_strv_builder_take(builder, g_build_filename(real_path, "/", NULL));
    }
    *real_paths = g_strv_builder_end(builder);
    return STATUS_OK;
}

void root_directories_set(char *const *real_paths) {
    current_roots = real_paths;
}

// Returns the real path of `path` or else of its nearest ancestor that exists, so that an error
// does not reveal whether a path outside the roots exists. Returns NULL if there is none.
static char *resolve_existing_prefix(const char *path) {
    g_autofree char *prefix = g_strdup(path);
    char *real_path = NULL;
    while (!(real_path = realpath(prefix, NULL)) && !g_str_equal(prefix, ".")) {
        g_autofree char *child = prefix;
        prefix = g_path_get_dirname(child);
    }
    return real_path;
}

Status root_directories_check(const char *path) {
    if (!current_roots) {
        return STATUS_OK;
    }
    g_autofree char *real_path = strlen(path) < PATH_MAX ? resolve_existing_prefix(path) : NULL;
    g_autofree char *terminated_path = g_strconcat(real_path, "/", NULL);
    for (char *const *root = current_roots; terminated_path && *root; root++) {
        if (g_str_has_prefix(terminated_path, *root)) {
            return STATUS_OK;
        }
    }
    g_autofree char *root_list = g_strjoinv(", ", (char **)current_roots);
    return error_input("%s is outside the directories that may be read: %s", path, root_list);
}
