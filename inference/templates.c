#include "inference/templates.h"

#include <string.h>

// A regex for an absolute path, and the corresponding path in terms of its capture groups.
typedef struct {
    const char *pattern, *replacement;
} RewriteRule;

static const RewriteRule origin_rules[] = {
    {"^(.*)/[^/]+/ip_autogen/(.+)$", "\\1/ip_templates/\\2.tpl"},
    {"^(.*)/[^/]+/ip_autogen/(.+)$", "\\1/ip_templates/\\2"},
    {"^(.*)/rtl/autogen/([^/]+)$", "\\1/templates/\\2.tpl"},
    {"^.+$", "\\0.tpl"},
};

#define TOP_WILDCARD "/\n/" // wildcard for one directory; occurs in no real path
static const RewriteRule copy_rules[] = {
    {"^(.*)/ip_templates/(.+)\\.tpl$", "\\1" TOP_WILDCARD "ip_autogen/\\2"},
    {"^(.*)/templates/([^/]+)\\.tpl$", "\\1/rtl/autogen/\\2"},
    {"^(.+)\\.tpl$", "\\1"},
};

static GRegex **compile_rules(const RewriteRule *rules, size_t count) {
    GRegex **patterns = g_new(GRegex *, count);
    for (size_t i = 0; i < count; i++) {
        patterns[i] = g_regex_new(rules[i].pattern, G_REGEX_RAW, 0, NULL);
    }
    return patterns;
}

// Returns NULL if `pattern` does not match `path`.
static char *rewrite_path(const GRegex *pattern, const char *replacement, const char *path) {
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(pattern, path, 0, &match)
               ? g_match_info_expand_references(match, replacement, NULL)
               : NULL;
}

// Returns the absolute `path` in the style of `reference`: unchanged if that is absolute, otherwise
// relative to tree->base.
static char *format_path(const SourceTree *tree, const char *path, const char *reference) {
    if (g_path_is_absolute(reference)) {
        return g_strdup(path);
    }
    g_autofree char *base =
        g_strconcat(tree->base_directory, tree->base_directory[1] ? "/" : "", NULL);
    g_autofree char *absolute_path = g_strconcat(path, "/", NULL);
    size_t common_length = source_get_common_prefix_length(base, absolute_path);
    while (base[common_length - 1] != '/') {
        common_length--;
    }
    GString *relative = g_string_new(NULL);
    for (const char *slash = base + common_length; (slash = strchr(slash, '/')); slash++) {
        g_string_append(relative, "../");
    }
    g_string_append(relative, path + MIN(common_length, strlen(path)));
    return g_string_free(relative->len ? relative : g_string_append(relative, "."), FALSE);
}

static bool find_file(SourceFile *found, SourceTree *tree, const char *path,
                      const char *reference) {
    g_autofree char *formatted_path = format_path(tree, path, reference);
    return tree->find_file(found, tree, formatted_path);
}

bool template_find_origin(SourceFile *origin, SourceTree *tree, const char *copy) {
    static GRegex **patterns;
    if (g_once_init_enter(&patterns)) {
        g_once_init_leave(&patterns, compile_rules(origin_rules, G_N_ELEMENTS(origin_rules)));
    }
    g_autofree char *absolute_path = g_canonicalize_filename(copy, tree->base_directory);
    for (size_t i = 0; i < G_N_ELEMENTS(origin_rules); i++) {
        g_autofree char *path =
            rewrite_path(patterns[i], origin_rules[i].replacement, absolute_path);
        if (path && find_file(origin, tree, path, copy)) {
            return true;
        }
    }
    return false;
}

static void add_copy(GArray *copies, SourceTree *tree, const char *path, const char *reference) {
    SourceFile copy;
    if (find_file(&copy, tree, path, reference)) {
        g_array_append_val(copies, copy);
    }
}

static void add_copies(GArray *copies, SourceTree *tree, const char *path, const char *reference) {
    const char *wildcard = strstr(path, TOP_WILDCARD);
    if (!wildcard) {
        add_copy(copies, tree, path, reference);
        return;
    }
    g_autofree char *parent_directory = g_strndup(path, wildcard + 1 - path);
    g_autofree char *formatted_path = format_path(tree, parent_directory, reference);
    g_auto(GStrv) tops = tree->list_directory(tree, formatted_path);
    for (char **top = tops; *top; top++) {
        g_autofree char *copy =
            g_build_filename(parent_directory, *top, wildcard + strlen(TOP_WILDCARD), NULL);
        add_copy(copies, tree, copy, reference);
    }
}

void template_find_copies(GArray *copies, SourceTree *tree, const char *template_path) {
    static GRegex **patterns;
    if (g_once_init_enter(&patterns)) {
        g_once_init_leave(&patterns, compile_rules(copy_rules, G_N_ELEMENTS(copy_rules)));
    }
    g_autofree char *absolute_path = g_canonicalize_filename(template_path, tree->base_directory);
    for (size_t i = 0; i < G_N_ELEMENTS(copy_rules); i++) {
        g_autofree char *path = rewrite_path(patterns[i], copy_rules[i].replacement, absolute_path);
        if (path) {
            add_copies(copies, tree, path, template_path);
        }
    }
}

// Tries NAME.hjson and NAME.rdl, where NAME is the file's stem, then that less its last word, and
// so on: uart_reg_top.sv comes from uart.hjson, and sha_reg_pkg.sv from sha_reg.rdl.
bool template_find_register_source(SourceFile *source, SourceTree *tree, const char *path) {
    static const char *const directories[] = {".", "../data", "../rdl", "..", "../../data/autogen"};
    static const char *const extensions[] = {"hjson", "rdl"};
    g_autofree char *absolute_path = g_canonicalize_filename(path, tree->base_directory);
    g_autofree char *directory = g_path_get_dirname(absolute_path);
    g_autofree char *name = g_path_get_basename(path);
    for (char *end = strchr(name, '.'); end; end = strrchr(name, '_')) {
        *end = '\0';
        for (size_t i = 0; i < G_N_ELEMENTS(directories) * G_N_ELEMENTS(extensions); i++) {
            g_autofree char *relative_path =
                g_strdup_printf("%s/%s.%s", directories[i / G_N_ELEMENTS(extensions)], name,
                                extensions[i % G_N_ELEMENTS(extensions)]);
            g_autofree char *candidate = g_canonicalize_filename(relative_path, directory);
            if (find_file(source, tree, candidate, path)) {
                return true;
            }
        }
    }
    return false;
}
