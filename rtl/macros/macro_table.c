#include "rtl/macros/macro_table.h"

#include "rtl/design/text_scanner.h"
#include "rtl/macros/macro_state.h"

// One file's conditionals may depend on another's macros, so the files are evaluated repeatedly.
// The limit ends cycles.
enum { MAX_ITERATIONS = 8 };

static void merge_definition(GHashTable *macros, const MacroEntry *entry) {
    void *existing = NULL;
    if (!g_hash_table_lookup_extended(macros, entry->name, NULL, &existing)) {
        g_hash_table_insert(macros, (char *)entry->name, (void *)entry);
    } else if (existing && ((const MacroEntry *)existing)->token_hash != entry->token_hash) {
        g_hash_table_insert(macros, (char *)entry->name, NULL);
    }
}

MacroTable macro_table_new(const GPtrArray *files, const MacroSummary *predefined) {
    MacroTable table = {g_hash_table_new(g_str_hash, g_str_equal), NULL, files, predefined};
    for (guint i = 0; i < files->len; i++) {
        const MacroSummary *summary = &((const LoadedFile *)files->pdata[i])->dependencies.macros;
        for (guint j = 0; j < summary->definitions->len; j++) {
            uint32_t index = g_array_index(summary->definitions, uint32_t, j);
            merge_definition(table.declared,
                             &g_array_index(summary->directives, MacroEntry, index));
        }
    }
    return table;
}

void macro_table_clear(MacroTable *table) {
    g_clear_pointer(&table->declared, g_hash_table_unref);
    g_clear_pointer(&table->active, g_hash_table_unref);
}

// A header is evaluated where it is included. Passive files with equal includes are equivalent.
static GPtrArray *list_distinct_roots(const GPtrArray *files) {
    GPtrArray *roots = g_ptr_array_new();
    g_autoptr(GHashTable) include_lists =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    for (guint i = 0; i < files->len; i++) {
        LoadedFile *file = files->pdata[i];
        size_t size = file->includes ? file->dependencies.includes->len * sizeof(LoadedFile *) : 0;
        if (!file->is_included &&
            (!file->dependencies.macros.is_passive ||
             (size > 0 && g_hash_table_add(include_lists, g_bytes_new(file->includes, size))))) {
            g_ptr_array_add(roots, file);
        }
    }
    return roots;
}

static GHashTable *evaluate_roots(const GPtrArray *roots, const MacroTable *table) {
    GHashTable *active = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < roots->len; i++) {
        g_auto(MacroState) state = macro_state_new(table->predefined, table->active);
        macro_state_apply_file(&state, roots->pdata[i]);
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, state.macros);
        for (void *entry; g_hash_table_iter_next(&iterator, NULL, &entry);) {
            if (((const MacroEntry *)entry)->kind == MACRO_DEFINE) {
                merge_definition(active, entry);
            }
        }
    }
    return active;
}

static gboolean differs_from_table(void *name, void *entry, void *other) {
    return g_hash_table_lookup(other, name) != entry;
}

static void compute_active_macros(MacroTable *table) {
    g_autoptr(GPtrArray) roots = list_distinct_roots(table->files);
    table->active = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < MAX_ITERATIONS; i++) {
        g_autoptr(GHashTable) previous = table->active;
        table->active = evaluate_roots(roots, table);
        if (!g_hash_table_find(table->active, differs_from_table, previous) &&
            !g_hash_table_find(previous, differs_from_table, table->active)) {
            break;
        }
    }
}

const MacroEntry *macro_table_find_active(MacroTable *table, const char *name) {
    if (!table->active) {
        compute_active_macros(table);
    }
    return g_hash_table_lookup(table->active, name);
}

char *macro_table_copy_string(const MacroTable *table, const char *name) {
    const MacroEntry *entry = macro_find_definition(table->predefined, name);
    entry = entry ? entry : g_hash_table_lookup(table->declared, name);
    if (!entry) {
        return NULL;
    }
    const char *end = entry->text + strlen(entry->text);
    TextToken defined_name = text_read_token(text_read_token(entry->text, end).end, end);
    TextToken body = text_read_token(defined_name.end, end);
    if (text_token_equals(body, "=")) { // from NAME=VALUE on the command line
        body = text_read_token(body.end, end);
    }
    bool is_string = *body.start == '"' && body.end == end && body.end - body.start > 2;
    return is_string ? g_strndup(body.start + 1, body.end - body.start - 2) : NULL;
}
