#include "base/installation.h"

#include "base/file.h"

#include <inttypes.h>
#include <string.h>

// Unlike dladdr's, the kernel's path is absolute, has no symlinks, and survives a chdir.
static gpointer find_binary_directory(gpointer) {
    g_autofree char *maps = NULL;
    g_file_get_contents("/proc/self/maps", &maps, NULL, NULL);
    uintptr_t address = (uintptr_t)find_binary_directory;
    for (char *rest = maps, *line; (line = strsep(&rest, "\n")) && *line;) {
        char *separator = NULL; // a line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH"
        if (strtoumax(line, &separator, 16) <= address &&
            address < strtoumax(separator + 1, NULL, 16) && strchr(line, '/')) {
            return g_path_get_dirname(strchr(line, '/'));
        }
    }
    return NULL;
}

char *installation_find_file(const char *name, const char *const *search_directories) {
    static GOnce once = G_ONCE_INIT;
    const char *binary_directory = g_once(&once, find_binary_directory, NULL);
    for (; binary_directory && *search_directories; search_directories++) {
        g_autofree char *relative_path = g_build_filename(*search_directories, name, NULL);
        g_autofree char *path = g_canonicalize_filename(relative_path, binary_directory);
        if (file_exists(path)) {
            return g_steal_pointer(&path);
        }
    }
    return NULL;
}
