// Lists a corpus's designs, and groups those that contain the same Trojan.
#include "datasets/trojan_corpus/corpus.h"

#include "rtl/source/sources.h"
#include "rtl/syntax/syntax.h"

#include <glob.h>
#include <string.h>

static void free_design(void *data) {
    LabeledDesign *design = data;
    char *strings[] = {design->name, design->path, design->host, design->family, design->group};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++) {
        g_free(strings[i]);
    }
    g_free(design);
}

// Returns the matches of `pattern` as paths relative to `root`, sorted bytewise.
static GPtrArray *glob_relative_paths(const char *root, const char *pattern) {
    g_autoptr(GString) full_pattern = g_string_new(NULL);
    for (const char *next = root; *next; next++) {
        g_string_append_printf(full_pattern, "%s%c", strchr("*?[]{}\\", *next) ? "\\" : "", *next);
    }
    g_string_append_printf(full_pattern, "/%s", pattern);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    glob_t matches = {0};
    glob(full_pattern->str, GLOB_BRACE | GLOB_NOSORT, NULL, &matches);
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        g_ptr_array_add(paths, g_strdup(matches.gl_pathv[i] + strlen(root) + 1));
    }
    globfree(&matches);
    g_ptr_array_sort_values(paths, (GCompareFunc)strcmp);
    return paths;
}

static LabeledDesign *add_design(GPtrArray *designs, const char *root, const char *path,
                                 const char *name, const char *host) {
    LabeledDesign *design = g_new(LabeledDesign, 1);
    *design =
        (LabeledDesign){g_strdup(name), g_build_filename(root, path, NULL), .host = g_strdup(host),
                        .family = g_strdup(host), .group = g_strdup(path)};
    g_ptr_array_add(designs, design);
    return design;
}

// If `copy` contains a copied Trojan, sets its family and group to those of the original.
static void link_copy_to_original(LabeledDesign *copy, const GPtrArray *designs) {
    g_auto(GStrv) name_parts = g_strsplit(copy->name + strlen(copy->host), "-", -1);
    if (g_strv_length(name_parts) != 3) {
        return;
    }
    g_autofree char *suffix = g_strconcat("-", name_parts[2], NULL);
    for (guint i = 0; i < designs->len; i++) {
        const LabeledDesign *original = designs->pdata[i];
        if (original != copy && original->is_infected &&
            g_str_equal(original->host, name_parts[1]) &&
            g_str_has_suffix(original->name, suffix)) {
            g_set_str(&copy->family, original->family);
            g_set_str(&copy->group, original->group);
            return;
        }
    }
}

static Status list_trojan_set(GPtrArray *designs, const char *set_directory) {
    g_autofree char *nested_path = g_build_filename(set_directory, "rtl", "ht_data", NULL);
    g_autofree char *root = g_build_filename(
        set_directory, g_file_test(nested_path, G_FILE_TEST_IS_DIR) ? "rtl" : NULL, NULL);
    const char *const patterns[] = {"clean_data/*/*/", "ht_data/*/*/"};
    for (int infected = 0; infected < 2; infected++) {
        g_autoptr(GPtrArray) paths = glob_relative_paths(root, patterns[infected]);
        if (paths->len == 0) {
            return error_input(
                "%s: no designs match %s; a Trojan set has clean_data/FAMILY/DESIGN/ "
                "and ht_data/FAMILY/DESIGN/",
                root, patterns[infected]);
        }
        for (guint i = 0; i < paths->len; i++) {
            g_auto(GStrv) parts = g_strsplit(paths->pdata[i], "/", -1);
            add_design(designs, root, paths->pdata[i], parts[2], parts[1])->is_infected = infected;
        }
    }
    for (guint i = 0; i < designs->len; i++) {
        LabeledDesign *design = designs->pdata[i];
        if (design->is_infected && g_str_has_prefix(design->name, design->host)) {
            link_copy_to_original(design, designs);
        }
    }
    return STATUS_OK;
}

// Returns false if `path` is inside, or contains, one of `claimed_paths`; otherwise adds it to them
// and returns true.
static bool claim_path(GPtrArray *claimed_paths, const char *root, const char *path) {
    g_autofree char *joined = g_build_filename(root, path, NULL);
    g_autofree char *canonical = g_canonicalize_filename(joined, NULL);
    g_autofree char *prefix = g_strconcat(canonical, "/", NULL);
    for (guint i = 0; i < claimed_paths->len; i++) {
        if (g_str_has_prefix(prefix, claimed_paths->pdata[i]) ||
            g_str_has_prefix(claimed_paths->pdata[i], prefix)) {
            return false;
        }
    }
    g_ptr_array_add(claimed_paths, g_steal_pointer(&prefix));
    return true;
}

static Status list_clean_designs(GPtrArray *designs, GPtrArray *claimed_paths, const char *root,
                                 char *const *patterns, DesignRole role) {
    for (; *patterns; patterns++) {
        g_autoptr(GPtrArray) paths = glob_relative_paths(root, *patterns);
        if (paths->len == 0) {
            return error_input("%s: no path matches the clean IP pattern '%s'", root, *patterns);
        }
        for (guint i = 0; i < paths->len; i++) {
            if (claim_path(claimed_paths, root, paths->pdata[i])) {
                add_design(designs, root, paths->pdata[i], paths->pdata[i], "")->role = role;
            }
        }
    }
    return STATUS_OK;
}

Status corpus_list_designs(GPtrArray **out, CorpusSources sources) {
    g_autoptr(GPtrArray) designs = g_ptr_array_new_with_free_func(free_design);
    g_autoptr(GPtrArray) claimed_paths = g_ptr_array_new_with_free_func(g_free);
    TRY(list_trojan_set(designs, sources.set_directory));
    if (*sources.root) {
        TRY(list_clean_designs(designs, claimed_paths, sources.root, sources.held_out_patterns,
                               DESIGN_HELD_OUT));
        TRY(list_clean_designs(designs, claimed_paths, sources.root, sources.extra_patterns,
                               DESIGN_EXTRA));
    }
    *out = g_steal_pointer(&designs);
    return STATUS_OK;
}

Status corpus_compute_hash(char **hash, const GPtrArray *designs) {
    uint64_t combined_hash = 0;
    for (guint i = 0; i < designs->len; i++) {
        const LabeledDesign *design = designs->pdata[i];
        g_autoptr(SourceTree) tree = NULL;
        TRY(source_tree_from_disk(&tree, (char *[]){design->path, NULL}, NULL, NULL));
        combined_hash =
            name_combine_hashes(name_combine_hashes(combined_hash, design->role),
                                name_compute_hash(design->group, strlen(design->group)));
        for (size_t j = 0; j < tree->file_count; j++) {
            combined_hash = name_combine_hashes(
                combined_hash,
                name_compute_hash((const char *)&tree->files[j].key, sizeof(ContentKey)));
        }
    }
    *hash = g_strdup_printf("%016" G_GINT64_MODIFIER "x", (guint64)combined_hash);
    return STATUS_OK;
}
