// The SourceTree implementation for the file system.
#include "rtl/source/sources.h"

#include "base/bounded_read.h"
#include "base/file_snapshot.h"
#include "base/root_directories.h"
#include "rtl/source/include_search.h"
#include "rtl/source/skipped_sources.h"
#include "rtl/source/source_format.h"

#include <dirent.h>
#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    SourceFile source;
    GBytes *content; // retained, so that it matches source.key even if the file changes
    bool is_design_file;
} DiskFile;

typedef struct {
    SourceTree tree;
    GArray *files;        // of SourceFile: the design files
    GHashTable *by_inode; // visited inodes: DiskFile for a file, NULL for a directory
    GHashTable *by_path;  // of DiskFile
    IncludeSearch *includes;
    SourceFilter *filter; // set only during the traversal
    GStringChunk *strings;
} DiskTree;

static void free_file(void *memory) {
    DiskFile *file = memory;
    g_bytes_unref(file->content);
    g_free(file);
}

static char *format_inode_key(DiskTree *disk, const struct stat *file_stat) {
    char name[40];
    g_snprintf(name, sizeof name, "%jx:%jx", (uintmax_t)file_stat->st_dev,
               (uintmax_t)file_stat->st_ino);
    return g_string_chunk_insert_const(disk->strings, name);
}

static const char *intern_path(DiskTree *disk, const char *path) {
    return g_string_chunk_insert_const(disk->strings, path);
}

// A file reachable by several paths is read once and is reported under the first path.
static Status load_file(DiskFile **out, DiskTree *disk, const char *path,
                        const struct stat *file_stat) {
    char *inode_key = format_inode_key(disk, file_stat);
    *out = g_hash_table_lookup(disk->by_inode, inode_key);
    if (*out) {
        return STATUS_OK;
    }
    char *bytes = NULL;
    size_t size = 0;
    TRY(bounded_read_file(&bytes, &size, path,
                          (ReadLimit){MAX_SOURCE_BYTES >> 20, "a source file"}));
    path = intern_path(disk, path);
    *out = g_new(DiskFile, 1);
    **out = (DiskFile){
        {path, content_key_compute(bytes, size), NULL}, g_bytes_new_take(bytes, size), false};
    g_hash_table_insert(disk->by_inode, inode_key, *out);
    g_hash_table_insert(disk->by_path, (char *)path, *out);
    return STATUS_OK;
}

static Status add_file(DiskTree *disk, const char *path, const struct stat *file_stat,
                       bool is_explicit) {
    include_search_add_path(disk->includes, path, false);
    if (!is_explicit) {
        source_report_skipped(&disk->tree.unread, path);
    }
    if (source_is_template(path)) {
        g_ptr_array_add(disk->tree.template_paths, (char *)path);
    }
    if ((is_explicit || source_is_rtl(path)) &&
        !g_hash_table_contains(disk->by_inode, format_inode_key(disk, file_stat))) {
        DiskFile *file = NULL;
        TRY(load_file(&file, disk, path, file_stat));
        file->is_design_file = true;
        g_array_append_val(disk->files, file->source);
    }
    if (is_explicit) {
        const DiskFile *file =
            g_hash_table_lookup(disk->by_inode, format_inode_key(disk, file_stat));
        source_tree_add_named_file(&disk->tree, file->source);
        return source_validate_format(path, file->content);
    }
    return STATUS_OK;
}

// Comparator for strings, or for structs whose first field is a string.
static int compare_paths(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int compare_entry_names(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

static int should_list_entry(const struct dirent *entry) {
    return !g_strv_contains((const char *[]){".", "..", ".git", NULL}, entry->d_name);
}

static bool is_source(const char *path) {
    return source_is_rtl(path) || source_is_template(path) || source_is_skipped(path);
}

// Symlinks are queued separately and visited last, so that a file is reported by its real path if
// the traversal reaches it.
static Status list_directory(GQueue *entries, GQueue *symlinks, DiskTree *disk, const char *path) {
    g_autofree struct dirent **children = NULL;
    int child_count = scandir(path, &children, should_list_entry, compare_entry_names);
    if (child_count < 0) {
        return error_input("cannot read %s: %s", path, g_strerror(errno));
    }
    if (child_count == 0 && disk->filter) {
        disk->filter->visit_empty_directory(disk->filter, &disk->tree, path);
    }
    for (int i = 0; i < child_count; i++) {
        g_autofree struct dirent *child = children[i];
        g_autofree char *child_path = source_join_path(path, child->d_name);
        if (g_str_equal(child->d_name, ".gitignore")) { // the filter reads it
            file_snapshot_add(child_path);
        }
        bool is_symlink =
            child->d_type == DT_LNK ||
            (child->d_type == DT_UNKNOWN && g_file_test(child_path, G_FILE_TEST_IS_SYMLINK));
        if (child->d_type == DT_REG && !is_source(child_path)) {
            include_search_add_path(disk->includes, intern_path(disk, child_path),
                                    false); // common case: no stat call
        } else {
            g_queue_push_tail(is_symlink ? symlinks : entries,
                              (char *)intern_path(disk, child_path));
        }
    }
    return STATUS_OK;
}

static bool was_visited(DiskTree *disk, const char *path) {
    struct stat file_stat;
    return file_snapshot_stat(path, &file_stat) != 0 ||
           g_hash_table_contains(disk->by_inode, format_inode_key(disk, &file_stat));
}

// An ignored build directory may be very large, so this follows no symlinks, opens no files and
// records only RTL paths.
static void record_ignored_paths(DiskTree *disk, const char *path) {
    FTS *traversal =
        fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    for (FTSENT *entry; traversal && (entry = fts_read(traversal));) {
        if (entry->fts_info == FTS_D) {
            if (g_str_equal(entry->fts_name, ".git") || was_visited(disk, entry->fts_path)) {
                fts_set(traversal, entry, FTS_SKIP);
            }
        } else if (entry->fts_info != FTS_DP && source_is_rtl(entry->fts_name) &&
                   !was_visited(disk, entry->fts_path)) {
            char *ignored_path = g_string_chunk_insert(disk->strings, entry->fts_path);
            g_hash_table_add(disk->tree.ignored_paths, ignored_path);
            include_search_add_path(disk->includes, ignored_path, true);
        }
    }
    if (traversal) {
        fts_close(traversal);
    }
}

static bool is_ignored(DiskTree *disk, const char *path, bool is_directory) {
    return disk->filter && disk->filter->is_ignored && (is_directory || is_source(path)) &&
           disk->filter->is_ignored(disk->filter, path, is_directory);
}

typedef enum { ENTRY_EXPLICIT, ENTRY_CHILD, ENTRY_SYMLINK } EntryKind;

static Status visit_path(GQueue *entries, GQueue *symlinks, DiskTree *disk, const char *path,
                         EntryKind kind) {
    bool is_explicit = kind == ENTRY_EXPLICIT;
    TRY(is_explicit ? root_directories_check(path) : STATUS_OK);
    struct stat file_stat;
    int stat_errno = file_snapshot_stat(path, &file_stat) == 0 ? 0 : errno;
    if (!is_explicit && is_ignored(disk, path, !stat_errno && S_ISDIR(file_stat.st_mode))) {
        record_ignored_paths(disk, path);
        return STATUS_OK;
    }
    if (stat_errno) {
        bool is_required = is_explicit || source_is_rtl(path);
        return is_required ? error_input("cannot read %s: %s", path, g_strerror(stat_errno))
                           : STATUS_OK;
    }
    if (kind == ENTRY_SYMLINK && (S_ISDIR(file_stat.st_mode) || is_source(path))) {
        TRY(root_directories_check(path));
    }
    if (S_ISDIR(file_stat.st_mode)) {
        bool is_new = g_hash_table_insert(disk->by_inode, format_inode_key(disk, &file_stat), NULL);
        return is_new ? list_directory(entries, symlinks, disk, path) : STATUS_OK;
    }
    return is_explicit || S_ISREG(file_stat.st_mode) ? add_file(disk, path, &file_stat, is_explicit)
                                                     : STATUS_OK;
}

static Status traverse_paths(DiskTree *disk, char *const *paths) {
    g_autoptr(GQueue) entries = g_queue_new();
    g_autoptr(GQueue) symlinks = g_queue_new();
    for (; *paths; paths++) {
        TRY(visit_path(entries, symlinks, disk, intern_path(disk, *paths), ENTRY_EXPLICIT));
        include_search_allow_path(disk->includes, *paths);
    }
    while (entries->length + symlinks->length > 0) {
        EntryKind kind = entries->length > 0 ? ENTRY_CHILD : ENTRY_SYMLINK;
        const char *path = g_queue_pop_head(kind == ENTRY_CHILD ? entries : symlinks);
        if (visit_path(entries, symlinks, disk, path, kind) != STATUS_OK) {
            unread_add(&disk->tree.unread, (UnreadEntry){UNREAD_FILE, .file = path}, "%s",
                       error_get_message());
        }
    }
    return STATUS_OK;
}

typedef struct {
    DiskTree *disk;
    SourceFile *found;
} IncludeLookup;

static bool try_load_file(SourceFile *found, DiskTree *disk, const char *path,
                          bool allow_any_path) {
    struct stat file_stat;
    if (file_snapshot_stat(path, &file_stat) != 0 || !S_ISREG(file_stat.st_mode)) {
        return false;
    }
    DiskFile *file = g_hash_table_lookup(disk->by_inode, format_inode_key(disk, &file_stat));
    bool is_allowed = allow_any_path || (file && file->is_design_file) ||
                      include_search_is_allowed(disk->includes, path);
    if (!is_allowed || (!file && root_directories_check(path) != STATUS_OK) ||
        load_file(&file, disk, path, &file_stat) != STATUS_OK) {
        return false;
    }
    *found = file->source;
    return true;
}

static bool try_load_include(void *context, const char *path) {
    const IncludeLookup *lookup = context;
    return try_load_file(lookup->found, lookup->disk, path, false);
}

static bool find_include(SourceFile *found, SourceTree *tree, const char *including_path,
                         const char *name) {
    DiskTree *disk = (DiskTree *)tree;
    return include_search_try_paths(disk->includes, including_path, name, try_load_include,
                                    &(IncludeLookup){disk, found});
}

// A file generated from a template represents an input file, so its directory also becomes an
// allowed include root.
static bool find_path(SourceFile *found, SourceTree *tree, const char *path) {
    DiskTree *disk = (DiskTree *)tree;
    bool exists = try_load_file(found, disk, path, true);
    if (exists && source_is_rtl(path)) {
        include_search_allow_path(disk->includes, path);
    }
    return exists;
}

static GStrv list_entry_names(SourceTree *, const char *path) {
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    file_snapshot_add(path);
    g_autoptr(GDir) directory =
        root_directories_check(path) == STATUS_OK ? g_dir_open(path, 0, NULL) : NULL;
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        g_strv_builder_add(names, name);
    }
    return g_strv_builder_end(names);
}

static Status read_file(GBytes **bytes, SourceTree *tree, const SourceFile *source) {
    const DiskFile *file = g_hash_table_lookup(((DiskTree *)tree)->by_path, source->path);
    if (!file) {
        return error_failed("%s is not in the source tree", source->path);
    }
    *bytes = g_bytes_ref(file->content);
    return STATUS_OK;
}

static void free_tree(SourceTree *tree) {
    DiskTree *disk = (DiskTree *)tree;
    g_array_unref(disk->files);
    g_hash_table_unref(disk->by_inode);
    g_hash_table_unref(disk->by_path);
    include_search_free(disk->includes);
    g_hash_table_unref(tree->ignored_paths);
    g_ptr_array_unref(tree->template_paths);
    g_string_chunk_free(disk->strings);
    g_free(disk);
}

Status source_tree_from_disk(SourceTree **out, char *const *paths, char *const *include_directories,
                             SourceFilter *filter) {
    for (char *const *directory = include_directories; directory && *directory; directory++) {
        file_snapshot_add(*directory);
        if (!g_file_test(*directory, G_FILE_TEST_IS_DIR)) {
            return error_input("the include directory %s does not exist", *directory);
        }
    }
    DiskTree *disk = g_new(DiskTree, 1);
    *disk = (DiskTree){
        .tree = {.find_include = find_include,
                 .read_file = read_file,
                 .free = free_tree,
                 .template_paths = g_ptr_array_new(),
                 .ignored_paths = g_hash_table_new(g_str_hash, g_str_equal),
                 .find_file = find_path,
                 .list_directory = list_entry_names},
        .files = g_array_new(FALSE, FALSE, sizeof(SourceFile)),
        .by_inode = g_hash_table_new(g_str_hash, g_str_equal),
        .by_path = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_file),
        .includes = include_search_new(include_directories),
        .filter = filter,
        .strings = g_string_chunk_new(4096),
    };
    g_autoptr(SourceTree) tree = &disk->tree;
    g_autofree char *working_directory = realpath(".", NULL);
    tree->base_directory =
        g_string_chunk_insert(disk->strings, working_directory ? working_directory : "/");
    TRY(traverse_paths(disk, paths));
    disk->filter = NULL;
    bool has_excluded_files =
        filter && filter->is_ignored &&
        tree->template_paths->len + g_hash_table_size(tree->ignored_paths) > 0;
    if (disk->files->len == 0 && !has_excluded_files) {
        unread_sort(&tree->unread);
        unread_log_summary(&tree->unread);
        g_autofree char *joined_paths = g_strjoinv(", ", (char **)paths);
        return error_input("no RTL (.sv, .svh, .v or .vh) was found in %s", joined_paths);
    }
    g_array_sort(disk->files, compare_paths);
    tree->files = (const SourceFile *)disk->files->data;
    tree->file_count = disk->files->len;
    *out = g_steal_pointer(&tree);
    return STATUS_OK;
}
