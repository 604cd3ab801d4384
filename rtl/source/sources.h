// SourceTree: the interface to RTL files, on disk or in a Git commit.
#pragma once

#include "rtl/design/unread.h"

#include <stdint.h>

enum { MAX_SOURCE_BYTES = 128 << 20 }; // per file

// Identifies a file's content: a Git blob ID, or a hash of a file on disk.
typedef struct {
    uint8_t bytes[20];
} ContentKey;

ContentKey content_key_compute(const void *bytes, size_t size);

typedef struct {
    const char *path; // as reported to the user
    ContentKey key;
    const char *template_path; // template that the file was generated from; NULL if unknown
} SourceFile;

// The front end invokes these callbacks only on its caller's thread.
typedef struct SourceTree SourceTree;
struct SourceTree {
    const SourceFile *files; // the design files, sorted by path
    size_t file_count;
    // Resolves `include "name"` in the file `including_path`. The tree owns found->path.
    bool (*find_include)(SourceFile *found, SourceTree *tree, const char *including_path,
                         const char *name);
    Status (*read_file)(GBytes **bytes, SourceTree *tree, const SourceFile *file);
    void (*free)(SourceTree *tree);
    // Of SourceFile: the files that the user named, in that order, in which macros carry from one
    // to the next. May be NULL; source_tree_free frees it.
    GArray *named_files;
    // Of SourceFile: files that were removed from `files`, but still supply macros. May be NULL;
    // source_tree_free frees it.
    GArray *excluded_files;
    Unread unread; // sources that were skipped; source_tree_free clears it

    // The remaining fields are for file selection; the front end does not use them.
    const char
        *base_directory; // absolute directory that relative paths resolve against; "/" in a commit
    GPtrArray *template_paths; // paths of the templates found with `files`
    GHashTable *ignored_paths; // set of RTL paths excluded by a SourceFilter; may be NULL
    // `find_file` and `list_directory` accept any path, including those not in `files`.
    bool (*find_file)(SourceFile *found, SourceTree *tree, const char *path);
    GStrv (*list_directory)(SourceTree *tree, const char *directory); // the caller frees the names
};

static inline void source_tree_free(SourceTree *tree) {
    unread_clear(&tree->unread);
    g_clear_pointer(&tree->named_files, g_array_unref);
    g_clear_pointer(&tree->excluded_files, g_array_unref);
    tree->free(tree);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceTree, source_tree_free)

void source_tree_add_named_file(SourceTree *tree, SourceFile file);

// Whether `path` ends in .sv, .svh, .v or .vh (case-insensitive).
bool source_is_rtl(const char *path);
// Whether `path` is an RTL path followed by .tpl.
bool source_is_template(const char *path);

// Length in bytes of the common prefix; used to choose the nearest of several candidate files.
size_t source_get_common_prefix_length(const char *path, const char *other);

// Resolves `name` against `directory`, without a leading "./". The caller frees the result.
char *source_join_path(const char *directory, const char *name);

// Excludes entries found during directory traversal. An excluded file is read only if it is
// included.
typedef struct SourceFilter SourceFilter;
struct SourceFilter {
    bool (*is_ignored)(SourceFilter *filter, const char *path, bool is_directory); // may be NULL
    void (*visit_empty_directory)(SourceFilter *filter, SourceTree *tree, const char *path);
};

// Creates a tree of the files in `paths` and the RTL below the directories in `paths`. Both arrays
// are NULL-terminated; `include_directories` and `filter` may be NULL. With `is_ignored`, finding
// only templates or ignored files is not an error.
Status source_tree_from_disk(SourceTree **out, char *const *paths, char *const *include_directories,
                             SourceFilter *filter);
