#include "datasets/mining/layout.h"

#include "rtl/design/paths.h"
#include "rtl/source/sources.h"

#include <fnmatch.h>

struct Layout {
    GPtrArray *roots; // of GStrv: the components of each pattern in `paths`
    char **exclude;
    bool is_skipped[PATH_CLASS_COUNT];
    GHashTable *aliases;
};

static void add_root(Layout *layout, const char *pattern) {
    g_auto(GStrv) components = g_strsplit(pattern, "/", -1);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (char **component = components; *component; component++) {
        if (**component && !g_str_equal(*component, ".")) {
            g_strv_builder_add(builder, *component);
        }
    }
    g_ptr_array_add(layout->roots, g_strv_builder_end(builder));
}

static Status add_skipped_class(Layout *layout, const char *name) {
    for (PathClass path_class = PATH_TESTBENCH; path_class < PATH_CLASS_COUNT; path_class++) {
        if (g_ascii_strcasecmp(name, path_class_names[path_class]) == 0) {
            layout->is_skipped[path_class] = true;
            return STATUS_OK;
        }
    }
    return error_input("skip: '%s' is invalid; expected testbench, vendored or generated", name);
}

static Status add_alias(Layout *layout, const char *alias) {
    g_auto(GStrv) names = g_strsplit(alias, "=", -1);
    if (g_strv_length(names) != 2 || !*g_strstrip(names[0]) || !*g_strstrip(names[1])) {
        return error_input("aliases: '%s' is invalid; expected DIRECTORY=IP", alias);
    }
    g_hash_table_insert(layout->aliases, g_strdup(names[0]), g_strdup(names[1]));
    return STATUS_OK;
}

Status layout_new(Layout **out, const MiningSettings *settings) {
    g_autoptr(Layout) layout = g_new0(Layout, 1);
    layout->roots = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    layout->exclude = settings->exclude;
    layout->aliases = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (char **pattern = settings->paths; *pattern; pattern++) {
        add_root(layout, *pattern);
    }
    if (layout->roots->len == 0) {
        add_root(layout, ".");
    }
    for (char **name = settings->skip; *name; name++) {
        TRY(add_skipped_class(layout, *name));
    }
    for (char **alias = settings->aliases; *alias; alias++) {
        TRY(add_alias(layout, *alias));
    }
    *out = g_steal_pointer(&layout);
    return STATUS_OK;
}

void layout_free(Layout *layout) {
    g_ptr_array_unref(layout->roots);
    g_hash_table_unref(layout->aliases);
    g_free(layout);
}

bool layout_skips_class(const Layout *layout, PathClass path_class) {
    return layout->is_skipped[path_class];
}

static bool is_excluded(const Layout *layout, const char *path) {
    for (char **pattern = layout->exclude; *pattern; pattern++) {
        if (fnmatch(*pattern, path, 0) == 0) {
            return true;
        }
    }
    return false;
}

// Returns the count of matching leading components, or -1 at a mismatch.
static int match_root(char **root, char **components) {
    int count = 0;
    for (; root[count] && components[count]; count++) {
        if (fnmatch(root[count], components[count], 0) != 0) {
            return -1;
        }
    }
    return count;
}

static const char *resolve_alias(const Layout *layout, const char *name) {
    const char *alias = g_hash_table_lookup(layout->aliases, name);
    alias = alias ? alias : g_hash_table_lookup(layout->aliases, "*");
    return alias ? alias : name;
}

// Returns the directory that the root's last wildcard matched; without a wildcard, the parent of
// rtl/ or hdl/. NULL if `components` do not determine it.
static const char *find_ip(const Layout *layout, char **root, char **components) {
    int wildcard_index = -1;
    for (int i = 0; root[i]; i++) {
        wildcard_index = strpbrk(root[i], "*?[") ? i : wildcard_index;
    }
    const char *name = wildcard_index >= 0 && wildcard_index < (int)g_strv_length(components)
                           ? components[wildcard_index]
                           : NULL;
    for (int i = 0; wildcard_index < 0 && !name && components[i]; i++) {
        if (g_ascii_strcasecmp(components[i], "rtl") == 0 ||
            g_ascii_strcasecmp(components[i], "hdl") == 0) {
            name = i > 0 ? components[i - 1] : LAYOUT_TOP_IP;
        }
    }
    return name ? resolve_alias(layout, name) : NULL;
}

bool layout_should_enter(const Layout *layout, const char *path, const char *ip) {
    g_auto(GStrv) components = g_strsplit(path, "/", -1);
    bool may_contain_ip = false;
    bool is_explicit = false; // a directory that `paths` names literally is never skipped
    for (guint i = 0; i < layout->roots->len; i++) {
        char **root = layout->roots->pdata[i];
        int match_count = match_root(root, components);
        if (match_count >= 0) {
            const char *found_ip = find_ip(layout, root, components);
            may_contain_ip |= !ip || !found_ip || g_str_equal(found_ip, ip);
            is_explicit |= match_count > 0 && !components[match_count] &&
                           g_str_equal(root[match_count - 1], components[match_count - 1]);
        }
    }
    if (!may_contain_ip || (!is_explicit && layout->is_skipped[path_classify_directory(path)])) {
        return false;
    }
    g_autofree char *with_slash = g_strconcat(path, "/", NULL);
    return !is_excluded(layout, path) && !is_excluded(layout, with_slash);
}

char *layout_find_ip(const Layout *layout, const char *path) {
    if (!source_is_rtl(path) || layout->is_skipped[path_classify_file(path)] ||
        is_excluded(layout, path)) {
        return NULL;
    }
    g_auto(GStrv) directories = g_strsplit(path, "/", -1);
    g_clear_pointer(&directories[g_strv_length(directories) - 1], g_free);
    for (guint i = 0; i < layout->roots->len; i++) {
        char **root = layout->roots->pdata[i];
        if (match_root(root, directories) == (int)g_strv_length(root)) {
            const char *found_ip = find_ip(layout, root, directories);
            return g_strdup(found_ip ? found_ip : resolve_alias(layout, LAYOUT_TOP_IP));
        }
    }
    return NULL;
}
