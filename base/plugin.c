#include "base/plugin.h"

#include "base/installation.h"
#include "base/shared_library.h"

Status plugin_load(const void **out, Plugin plugin) {
    static const char *const search_directories[] = {".", "../lib/rtlens", NULL};
    g_autofree char *path = installation_find_file(plugin.file, search_directories);
    if (!path) {
        return error_failed("this rtlens has no %s, which is built only where %s is found",
                            plugin.file, plugin.build_dependency);
    }
    const int *version = NULL;
    const char *load_error = shared_library_load(
        path, plugin.flags, &(SharedSymbol){plugin.symbol, (void *)&version}, 1);
    if (load_error) {
        return error_failed("%s", load_error);
    }
    if (*version != plugin.version) {
        return error_failed(
            "%s belongs to another version of rtlens: its interface version is %d, expected %d",
            path, *version, plugin.version);
    }
    *out = version;
    return STATUS_OK;
}
