// Content keys and path utilities shared by all SourceTree implementations.
#include "rtl/source/sources.h"

#include <string.h>
#include <xxhash.h>

ContentKey content_key_compute(const void *bytes, size_t size) {
    ContentKey key = {0};
    XXH128_hash_t hash = XXH3_128bits(bytes, size);
    memcpy(key.bytes, &hash, sizeof hash);
    return key;
}

void source_tree_add_named_file(SourceTree *tree, SourceFile file) {
    if (!tree->named_files) {
        tree->named_files = g_array_new(FALSE, FALSE, sizeof(SourceFile));
    }
    g_array_append_val(tree->named_files, file);
}

bool source_is_rtl(const char *path) {
    static const char *const extensions[] = {".sv", ".svh", ".v", ".vh"};
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < G_N_ELEMENTS(extensions); i++) {
        if (g_ascii_strcasecmp(extension, extensions[i]) == 0) {
            return true;
        }
    }
    return false;
}

bool source_is_template(const char *path) {
    g_autofree char *generated_path =
        g_str_has_suffix(path, ".tpl") ? g_strndup(path, strlen(path) - 4) : NULL;
    return generated_path && source_is_rtl(generated_path);
}

size_t source_get_common_prefix_length(const char *path, const char *other) {
    size_t length = 0;
    while (path[length] && path[length] == other[length]) {
        length++;
    }
    return length;
}

char *source_join_path(const char *directory, const char *name) {
    bool is_resolved = g_str_equal(directory, ".") || g_path_is_absolute(name);
    return is_resolved ? g_strdup(name) : g_build_filename(directory, name, NULL);
}
