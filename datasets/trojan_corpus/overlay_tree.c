#include "datasets/trojan_corpus/overlay_tree.h"

#include <string.h>

typedef struct {
    SourceTree tree;
    SourceTree *base;
    SourceFile *files;
    ContentKey key;
    GBytes *content; // of the file with `key`; NULL if none is replaced
} OverlayTree;

static bool find_include(SourceFile *found, SourceTree *tree, const char *including_path,
                         const char *name) {
    SourceTree *base = ((OverlayTree *)tree)->base;
    return base->find_include(found, base, including_path, name);
}

static Status read_file(GBytes **bytes, SourceTree *tree, const SourceFile *file) {
    OverlayTree *overlay = (OverlayTree *)tree;
    if (!overlay->content || memcmp(&file->key, &overlay->key, sizeof file->key) != 0) {
        return overlay->base->read_file(bytes, overlay->base, file);
    }
    *bytes = g_bytes_ref(overlay->content);
    return STATUS_OK;
}

static void free_overlay(SourceTree *tree) {
    OverlayTree *overlay = (OverlayTree *)tree;
    g_clear_pointer(&overlay->content, g_bytes_unref);
    g_free(overlay->files);
    g_free(overlay);
}

SourceTree *overlay_tree_new(SourceTree *base, const GArray *files, const char *path,
                             const GString *text) {
    OverlayTree *overlay = g_new(OverlayTree, 1);
    SourceFile *copies = g_memdup2(files->data, files->len * sizeof(SourceFile));
    *overlay = (OverlayTree){
        {copies, files->len, find_include, read_file, .free = free_overlay}, base, .files = copies};
    for (guint i = 0; path && !overlay->content && i < files->len; i++) {
        if (g_str_equal(copies[i].path, path)) {
            overlay->key = copies[i].key = content_key_compute(text->str, text->len);
            overlay->content = g_bytes_new(text->str, text->len);
        }
    }
    return &overlay->tree;
}
