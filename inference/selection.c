// Classifies each file by its path, then by its content; then selects what the request mentions and
// the design instantiates.
#include "inference/selection.h"

#include "inference/file_summary.h"
#include "inference/request.h"
#include "inference/templates.h"
#include "rtl/symbols/index_map.h"

#include <string.h>

// The pass in which a file is selected. An original takes precedence over its copies, and a copy in
// an explicit directory over other copies.
typedef enum { PASS_ORIGINAL, PASS_EXPLICIT_COPY, PASS_COPY, PASS_COUNT } SelectionPass;

typedef struct {
    SourceFile file;
    FileSummary *summary;
    const char *root;     // the nearest explicit path: a key of Selector.roots, or NULL
    PathClass path_class; // if the file is not selected, the reason
    SelectionPass pass;
    bool is_vendored_design; // nothing but its vendored directory excludes it
    bool is_classified_by_content, matches_exclude, is_selected, is_reached;
} FileInfo;

struct Selection {
    GArray *infos;           // of FileInfo
    GArray *files;           // of SourceFile: the selected ones
    GHashTable *definitions; // module name's hash to an index in `infos`
    size_t ignored_count;
    size_t template_count; // templates with no generated copy
    bool has_mentioned_files;
};

typedef struct {
    Selection *selection;
    SourceTree *tree;
    const SelectionOptions *options;
    GHashTable *roots;   // the absolute paths of the explicit arguments; "" stands for /
    GHashTable *covered; // paths of the files that are ranked, directly or through a generated copy
    GHashTable *indices; // path to 1 + its index in selection->infos
} Selector;

static FileInfo *get_info(const Selection *selection, size_t index) {
    return &g_array_index(selection->infos, FileInfo, index);
}

// Returns `path` relative to its nearest root, or "" if it is a root. The caller frees the result.
// `root` may be NULL.
static char *make_root_relative(const char **root, const Selector *selector, const char *path) {
    g_autofree char *absolute_path = g_canonicalize_filename(path, selector->tree->base_directory);
    g_autofree char *prefix = g_strdup(absolute_path);
    for (char *slash;
         !g_hash_table_contains(selector->roots, prefix) && (slash = strrchr(prefix, '/'));) {
        *slash = '\0';
    }
    if (root) {
        *root = g_hash_table_lookup(selector->roots, prefix);
    }
    const char *rest = absolute_path + strlen(prefix);
    return g_strdup(rest + (*rest == '/'));
}

// Whether the path would be a design file outside its autogen directory. False for a generated
// register file.
static bool is_design_ignoring_autogen(const char *relative_path) {
    g_autoptr(GString) stripped_path = g_string_new(relative_path);
    g_string_replace(stripped_path, "autogen/", "/", 0);
    return path_classify(stripped_path->str) == PATH_DESIGN;
}

// Unlike path_classify, also looks inside vendored and generated directories.
static bool is_testbench_path(const char *relative_path) {
    const char *suffix = relative_path;
    for (const char *slash;
         path_classify(suffix) > PATH_TESTBENCH && (slash = strchr(suffix, '/'));) {
        suffix = slash + 1;
    }
    return path_classify(suffix) == PATH_TESTBENCH;
}

static bool has_only_vendored_directories(const char *relative_path) {
    const char *suffix = relative_path;
    for (const char *slash;
         path_classify(suffix) == PATH_VENDORED && (slash = strchr(suffix, '/'));) {
        suffix = slash + 1;
    }
    return path_classify(suffix) == PATH_DESIGN;
}

// Sets *index to that of `file` in selection->infos, to which it is added if necessary.
static Status add_info(uint32_t *index, Selector *selector, SourceFile file) {
    *index = GPOINTER_TO_UINT(g_hash_table_lookup(selector->indices, file.path)) - 1;
    if (*index != NO_INDEX) {
        return STATUS_OK;
    }
    FileInfo info = {file, .matches_exclude =
                               path_matches_patterns(file.path, selector->options->exclude)};
    TRY(file_summary_load(&info.summary, selector->tree, &file, selector->options->cache));
    g_autofree char *relative_path = make_root_relative(&info.root, selector, file.path);
    info.path_class = path_classify(relative_path);
    SourceFile origin;
    if (is_design_ignoring_autogen(relative_path) &&
        template_find_origin(&origin, selector->tree, file.path)) {
        info.file.template_path = origin.path;
        SelectionPass pass = info.path_class == PATH_DESIGN ? PASS_EXPLICIT_COPY : PASS_COPY;
        info.pass = *relative_path ? pass : PASS_ORIGINAL;
    } else if (*relative_path && info.path_class == PATH_DESIGN) {
        info.path_class = info.summary->content_class;
        info.is_classified_by_content = info.path_class != PATH_DESIGN;
    }
    info.path_class = info.pass == PASS_ORIGINAL ? info.path_class : PATH_GENERATED;
    info.is_vendored_design = info.path_class == PATH_VENDORED &&
                              info.summary->content_class == PATH_DESIGN &&
                              has_only_vendored_directories(relative_path);
    if (selector->options->keeps_all_logic && info.path_class > PATH_TESTBENCH) {
        bool is_testbench =
            is_testbench_path(relative_path) || info.summary->content_class == PATH_TESTBENCH;
        info.path_class = is_testbench ? PATH_TESTBENCH : PATH_DESIGN;
        info.pass = PASS_ORIGINAL;
    }
    *index = array_push(selector->selection->infos, &info);
    g_hash_table_insert(selector->indices, (char *)file.path, GUINT_TO_POINTER(*index + 1));
    return STATUS_OK;
}

static void select_file(Selector *selector, FileInfo *info) {
    if (info->matches_exclude) {
        return;
    }
    info->is_selected = true;
    g_hash_table_add(selector->covered, (char *)info->file.path);
    if (info->file.template_path) {
        g_hash_table_add(selector->covered, (char *)info->file.template_path);
    }
}

static void select_design_files(Selector *selector) {
    for (SelectionPass pass = 0; pass < PASS_COUNT; pass++) {
        for (guint i = 0; i < selector->selection->infos->len; i++) {
            FileInfo *info = get_info(selector->selection, i);
            if (info->pass == pass &&
                (pass == PASS_ORIGINAL
                     ? info->path_class == PATH_DESIGN
                     : !g_hash_table_contains(selector->covered, info->file.template_path))) {
                select_file(selector, info);
            }
        }
    }
}

// A directory argument asks for the files that only their content excludes if its own name is of
// their class, or if it has no other design file.
static void select_requested_classes(Selector *selector) {
    const Selection *selection = selector->selection;
    g_autoptr(GHashTable) roots_with_design = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < selection->infos->len; i++) {
        if (get_info(selection, i)->is_selected) {
            g_hash_table_add(roots_with_design, (char *)get_info(selection, i)->root);
        }
    }
    for (guint i = 0; i < selection->infos->len; i++) {
        FileInfo *info = get_info(selection, i);
        if (info->is_classified_by_content &&
            ((info->path_class == PATH_GENERATED &&
              !g_hash_table_contains(roots_with_design, info->root)) ||
             (info->root && path_classify_directory(info->root) == info->path_class))) {
            select_file(selector, info);
        }
    }
}

static int compare_files(const void *a, const void *b) {
    return strcmp(((const SourceFile *)a)->path, ((const SourceFile *)b)->path);
}

// Selects a file that need not be in tree->files.
static Status select_other_file(Selector *selector, SourceFile file, const char *origin) {
    GHashTable *ignored_paths = selector->tree->ignored_paths;
    selector->selection->ignored_count -= ignored_paths &&
                                          g_hash_table_contains(ignored_paths, file.path) &&
                                          !g_hash_table_contains(selector->indices, file.path);
    uint32_t index = 0;
    TRY(add_info(&index, selector, file));
    FileInfo *info = get_info(selector->selection, index);
    info->file.template_path = origin ? origin : info->file.template_path;
    select_file(selector, info);
    return STATUS_OK;
}

// A template that is not yet covered may have a copy that is ignored by Git or outside the tree's
// paths.
static Status select_template_copy(Selector *selector, const char *template_path) {
    SourceTree *tree = selector->tree;
    SourceFile original;
    g_autofree char *relative_path = make_root_relative(NULL, selector, template_path);
    if (path_classify(relative_path) != PATH_DESIGN ||
        path_matches_patterns(template_path, selector->options->exclude) ||
        !tree->find_file(&original, tree, template_path) ||
        g_hash_table_contains(selector->covered, original.path)) {
        return STATUS_OK;
    }
    g_autoptr(GArray) copies = ARRAY_NEW(SourceFile);
    template_find_copies(copies, tree, template_path);
    g_array_sort(copies, compare_files);
    if (copies->len > 0) {
        SourceFile copy = g_array_index(copies, SourceFile, 0);
        return g_hash_table_contains(selector->covered, copy.path)
                   ? STATUS_OK
                   : select_other_file(selector, copy, original.path);
    }
    if (*relative_path) {
        selector->selection->template_count++;
        unread_add(&tree->unread, (UnreadEntry){UNREAD_EXCLUDED, .file = original.path},
                   "the template has no generated copy, and is not RTL itself");
    }
    return *relative_path ? STATUS_OK : select_other_file(selector, original, NULL);
}

// Selects the files whose paths match `file_name` best, unless one of them is already selected.
static Status select_mentioned_file(Selector *selector, const GPtrArray *paths,
                                    const Citation *file_name) {
    g_autoptr(GPtrArray) best_paths = g_ptr_array_new();
    int best_count = 1;
    bool is_covered = false;
    for (guint i = 0; i < paths->len; i++) {
        int count = citation_match_path(file_name, paths->pdata[i]);
        if (count > best_count) {
            g_ptr_array_set_size(best_paths, 0);
            best_count = count;
            is_covered = false;
        }
        if (count == best_count) {
            g_ptr_array_add(best_paths, paths->pdata[i]);
            is_covered |= g_hash_table_contains(selector->covered, paths->pdata[i]);
        }
    }
    for (guint i = 0; !is_covered && i < best_paths->len; i++) {
        SourceFile file;
        if (selector->tree->find_file(&file, selector->tree, best_paths->pdata[i])) {
            TRY(select_other_file(selector, file, NULL));
            selector->selection->has_mentioned_files = true;
        }
    }
    return STATUS_OK;
}

static Status select_mentioned_files(Selector *selector) {
    const GArray *file_names = selector->options->file_names;
    if (!file_names || file_names->len == 0) {
        return STATUS_OK;
    }
    g_autoptr(GPtrArray) paths = g_hash_table_get_keys_as_ptr_array(selector->indices);
    if (selector->tree->ignored_paths) {
        g_ptr_array_extend_and_steal(
            paths, g_hash_table_get_keys_as_ptr_array(selector->tree->ignored_paths));
    }
    for (guint i = 0; i < file_names->len; i++) {
        TRY(select_mentioned_file(selector, paths, &g_array_index(file_names, Citation, i)));
    }
    return STATUS_OK;
}

// Of several definitions of a module, a testbench's is the last choice: it is probably a mock.
static int get_definition_priority(const FileInfo *info) {
    return info->is_selected          ? 3
           : info->is_vendored_design ? 2
                                      : info->path_class != PATH_TESTBENCH;
}

static void index_definitions(Selection *selection) {
    for (guint i = 0; i < selection->infos->len; i++) {
        const FileInfo *info = get_info(selection, i);
        for (uint32_t j = 0; j < info->summary->definition_count; j++) {
            uint32_t existing = index_map_get(selection->definitions, info->summary->names[j]);
            if (existing == NO_INDEX ||
                get_definition_priority(info) >
                    get_definition_priority(get_info(selection, existing))) {
                index_map_set(selection->definitions, info->summary->names[j], i);
            }
        }
    }
}

// Follows the hierarchy down from the selected files, also through the files that stay excluded.
static void select_instantiated_files(Selector *selector) {
    Selection *selection = selector->selection;
    g_autoptr(GPtrArray) reached = g_ptr_array_new();
    for (guint i = 0; i < selection->infos->len; i++) {
        FileInfo *info = get_info(selection, i);
        info->is_reached = info->is_selected;
        if (info->is_reached) {
            g_ptr_array_add(reached, info->summary);
        }
    }
    for (guint i = 0; i < reached->len; i++) {
        const FileSummary *summary = reached->pdata[i];
        for (uint32_t j = summary->definition_count; j < summary->name_count; j++) {
            uint32_t index = index_map_get(selection->definitions, summary->names[j]);
            FileInfo *info = index == NO_INDEX ? NULL : get_info(selection, index);
            // A design may use a testbench's package in its assertions.
            bool is_package = summary->names[j] & NAME_IS_PACKAGE;
            if (info && !info->is_reached && (!is_package || info->is_vendored_design)) {
                info->is_reached = true;
                g_ptr_array_add(reached, info->summary);
                if (info->path_class == PATH_TESTBENCH || info->is_vendored_design) {
                    select_file(selector, info);
                }
            }
        }
    }
}

// A skipped source is no gap where RTL would be excluded.
static void remove_excluded_gaps(const Selector *selector) {
    Unread *unread = &selector->tree->unread;
    size_t kept_count = 0;
    for (size_t i = 0; i < unread->count; i++) {
        const char *path = unread->entries[i].file;
        const char *root = NULL;
        g_autofree char *relative_path = make_root_relative(&root, selector, path);
        bool is_design = selector->options->keeps_all_logic
                             ? !is_testbench_path(relative_path)
                             : path_classify(relative_path) == PATH_DESIGN;
        if ((!root || is_design) && !path_matches_patterns(path, selector->options->exclude)) {
            unread->entries[kept_count++] = unread->entries[i];
        }
    }
    unread->count = kept_count;
}

static Status select_files(Selector *selector) {
    const SourceTree *tree = selector->tree;
    for (size_t i = 0; i < tree->file_count; i++) {
        uint32_t index = 0;
        if (!source_is_template(tree->files[i].path)) {
            TRY(add_info(&index, selector, tree->files[i]));
        }
    }
    select_design_files(selector);
    for (guint i = 0; i < tree->template_paths->len; i++) {
        TRY(select_template_copy(selector, tree->template_paths->pdata[i]));
    }
    select_requested_classes(selector);
    index_definitions(selector->selection);
    select_instantiated_files(selector);
    remove_excluded_gaps(selector);
    return select_mentioned_files(selector); // last: a cited testbench adds no other file
}

static void find_register_source(FileInfo *info, SourceTree *tree) {
    bool is_generated = info->summary->content_class == PATH_GENERATED ||
                        path_classify_file(info->file.path) == PATH_GENERATED;
    SourceFile source;
    if (info->is_selected && is_generated && !info->file.template_path &&
        template_find_register_source(&source, tree, info->file.path)) {
        info->file.template_path = source.path;
    }
}

static void clear_info(void *info) {
    g_free(((FileInfo *)info)->summary);
}

Status selection_filter_tree(Selection **out, SourceTree *tree, const SelectionOptions *options) {
    g_autoptr(GHashTable) roots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) covered = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) indices = g_hash_table_new(g_str_hash, g_str_equal);
    for (char *const *path = options->paths; *path; path++) {
        char *root = g_canonicalize_filename(*path, tree->base_directory);
        g_hash_table_add(roots, g_str_equal(root, "/") ? memset(root, 0, 1) : root);
    }
    g_autoptr(Selection) selection = g_new(Selection, 1);
    *selection = (Selection){ARRAY_NEW(FileInfo), ARRAY_NEW(SourceFile), index_map_new(),
                             .ignored_count =
                                 tree->ignored_paths ? g_hash_table_size(tree->ignored_paths) : 0};
    g_array_set_clear_func(selection->infos, clear_info);
    TRY(select_files(&(Selector){selection, tree, options, roots, covered, indices}));
    tree->excluded_files = ARRAY_NEW(SourceFile);
    for (guint i = 0; i < selection->infos->len; i++) {
        FileInfo *info = get_info(selection, i);
        find_register_source(info, tree);
        if (info->is_selected || info->summary->defines_macros) {
            array_push(info->is_selected ? selection->files : tree->excluded_files, &info->file);
        }
    }
    g_array_sort(selection->files, compare_files);
    tree->files = (const SourceFile *)selection->files->data;
    tree->file_count = selection->files->len;
    *out = g_steal_pointer(&selection);
    return STATUS_OK;
}

void selection_free(Selection *selection) {
    g_array_unref(selection->infos);
    g_array_unref(selection->files);
    g_hash_table_unref(selection->definitions);
    g_free(selection);
}

bool selection_has_mentioned_files(const Selection *selection) {
    return selection->has_mentioned_files;
}

void selection_explain_gaps(Unread *unread, const Selection *selection, const Unread *design_gaps) {
    for (size_t i = 0; i < design_gaps->count; i++) {
        const UnreadEntry *entry = &design_gaps->entries[i];
        uint32_t index =
            entry->cause == UNREAD_MODULE
                ? index_map_get(selection->definitions,
                                file_summary_hash_name(entry->name, strlen(entry->name)))
                : NO_INDEX;
        const FileInfo *info = index == NO_INDEX ? NULL : get_info(selection, index);
        if (info && !info->is_selected) {
            unread_add(unread, (UnreadEntry){UNREAD_EXCLUDED, info->file.path, .name = entry->name},
                       "the design instantiates module %s, whose file is excluded (%s)",
                       entry->name,
                       info->matches_exclude ? "--exclude" : path_class_names[info->path_class]);
        } else {
            unread_add(unread, *entry, "%s", entry->reason);
        }
    }
    unread_sort(unread);
}

static void append_count(GString *text, size_t count, const char *name) {
    if (count > 0) {
        g_string_replace(text, " and ", ", ", 1);
        g_string_append_printf(text, "%s%zu %s", text->len ? " and " : "", count, name);
    }
}

char *selection_format_exclusions(const Selection *selection) {
    size_t counts[PATH_CLASS_COUNT] = {0}; // those of PATH_DESIGN match --exclude
    for (guint i = 0; i < selection->infos->len; i++) {
        const FileInfo *info = get_info(selection, i);
        counts[info->matches_exclude ? PATH_DESIGN : info->path_class] += !info->is_selected;
    }
    GString *text = g_string_new(NULL);
    for (PathClass path_class = PATH_DESIGN + 1; path_class < PATH_CLASS_COUNT; path_class++) {
        append_count(text, counts[path_class], path_class_names[path_class]);
    }
    append_count(text, counts[PATH_DESIGN], "by --exclude");
    append_count(text, selection->ignored_count, "ignored by Git");
    append_count(text, selection->template_count, ".tpl with no generated copy");
    return g_string_free(text, text->len == 0);
}
