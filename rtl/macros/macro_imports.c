#include "rtl/macros/macro_imports.h"

#include "rtl/macros/macro_state.h"
#include "rtl/macros/macro_table.h"

#include <string.h>

enum { TABLE_COUNT = 2 }; // of the design's files, then of the excluded files

typedef struct {
    MacroState state; // after the named files so far
    MacroTable tables[TABLE_COUNT];
    bool parses_all_branches;
    bool has_unknown_macro;

    // For the current file:
    const LoadedFile *file;
    bool is_named;
    GHashTable *usages;   // name -> the REFERENCE_ flags seen so far
    GHashTable *prefixes; // the same, for prefix references
    GHashTable *visited;  // set of the definitions whose references are queued
    GPtrArray *pending;   // of MacroEntry: references
} ImportResolver;

// A condition that selects no text by itself: the file is parsed with both outcomes.
enum { REFERENCE_ENUMERATED = 8 };

// Returns the definition or `undef that the current file starts with, or NULL.
static const MacroEntry *find_import(ImportResolver *resolver, const char *name, int usage) {
    const MacroEntry *entry = g_hash_table_lookup(resolver->state.macros, name);
    if (entry) {
        return entry;
    }
    bool is_condition = usage & REFERENCE_CONDITION;
    bool is_call = usage & REFERENCE_CALL;
    for (MacroTable *table = resolver->tables; table < resolver->tables + TABLE_COUNT; table++) {
        void *declared = NULL;
        if (!g_hash_table_lookup_extended(table->declared, name, NULL, &declared)) {
            continue;
        }
        // No later file affects the conditionals of a named file.
        if ((resolver->is_named && (is_condition || !is_call)) ||
            macro_is_local(resolver->file, name)) {
            return NULL;
        }
        if (is_call && !is_condition && declared) {
            return declared;
        }
        bool is_needed = table == resolver->tables || is_call || !resolver->parses_all_branches;
        return is_needed ? macro_table_find_active(table, name) : NULL;
    }
    resolver->has_unknown_macro |=
        is_call || (!resolver->parses_all_branches && !resolver->is_named);
    return NULL;
}

static void queue_body(ImportResolver *resolver, const MacroEntry *definition) {
    if (definition && definition->reference_count > 0 &&
        g_hash_table_add(resolver->visited, (void *)definition)) {
        for (uint32_t i = 1; i <= definition->reference_count; i++) {
            g_ptr_array_add(resolver->pending, (void *)(definition + i));
        }
    }
}

// Returns the flags that were not yet set.
static int add_flags(GHashTable *flags_by_name, const char *name, int flags) {
    int previous = GPOINTER_TO_INT(g_hash_table_lookup(flags_by_name, name));
    g_hash_table_insert(flags_by_name, (char *)name, GINT_TO_POINTER(previous | flags));
    return flags & ~previous;
}

// Whether `definition` is in `file` or its includes. Much cheaper than a search by name.
static bool contains_definition(const LoadedFile *file, const MacroEntry *definition) {
    for (guint i = 0; i < file->inputs->len; i++) {
        const LoadedFile *input = file->inputs->pdata[i];
        const GArray *directives = input->dependencies.macros.directives;
        uintptr_t offset = (uintptr_t)definition - (uintptr_t)directives->data;
        if (offset < directives->len * sizeof(MacroEntry)) {
            return true;
        }
    }
    return false;
}

static void add_usage(ImportResolver *resolver, const char *name, int usage) {
    // The common case: a constant from one of the file's own headers.
    const MacroEntry *declared = g_hash_table_lookup(resolver->tables->declared, name);
    if (declared && declared->reference_count == 0 &&
        g_hash_table_size(resolver->state.macros) == 0 &&
        (contains_definition(resolver->file, declared) || macro_is_local(resolver->file, name))) {
        return;
    }
    if (!(add_flags(resolver->usages, name, usage) & REFERENCE_CALL)) {
        return;
    }
    queue_body(resolver, find_import(resolver, name, REFERENCE_CALL));
    for (guint i = 0; i < resolver->file->inputs->len; i++) {
        const LoadedFile *input = resolver->file->inputs->pdata[i];
        const MacroSummary *summary = &input->dependencies.macros;
        for (const uint32_t *index = NULL;
             (index = macro_summary_find_definition(summary, name, index));) {
            queue_body(resolver, &g_array_index(summary->directives, MacroEntry, *index));
        }
    }
}

static void add_reference(ImportResolver *resolver, const char *name, int flags) {
    if (!(flags & REFERENCE_PREFIX)) {
        add_usage(resolver, name, flags);
        return;
    }
    if (!add_flags(resolver->prefixes, name, flags)) {
        return;
    }
    resolver->has_unknown_macro = true; // an excluded file may define a match
    for (int i = 0; i <= TABLE_COUNT; i++) {
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, i < TABLE_COUNT ? resolver->tables[i].declared
                                                          : resolver->state.macros);
        for (void *candidate; g_hash_table_iter_next(&iterator, &candidate, NULL);) {
            if (g_str_has_prefix(candidate, name)) {
                add_usage(resolver, candidate, flags & ~REFERENCE_PREFIX);
            }
        }
    }
}

static void collect_usages(ImportResolver *resolver) {
    for (guint i = 0; i < resolver->file->inputs->len; i++) {
        const LoadedFile *input = resolver->file->inputs->pdata[i];
        const GArray *references = input->dependencies.macros.references;
        for (guint j = 0; j < references->len; j++) {
            const MacroEntry *entry = &g_array_index(references, MacroEntry, j);
            int flags = entry->reference_flags;
            if (i == 0 && resolver->parses_all_branches && (flags & REFERENCE_CONDITION)) {
                flags ^= REFERENCE_CONDITION | REFERENCE_ENUMERATED;
            }
            add_reference(resolver, entry->name, flags);
        }
    }
    while (resolver->pending->len > 0) {
        const MacroEntry *entry =
            g_ptr_array_steal_index_fast(resolver->pending, resolver->pending->len - 1);
        add_reference(resolver, entry->name, entry->reference_flags);
    }
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const MacroEntry *)a)->name, ((const MacroEntry *)b)->name);
}

static void resolve_file(ImportResolver *resolver, LoadedFile *file) {
    resolver->file = file;
    collect_usages(resolver);
    g_clear_pointer(&file->imports, g_ptr_array_unref);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, resolver->usages);
    for (void *name, *usage; g_hash_table_iter_next(&iterator, &name, &usage);) {
        const MacroEntry *entry = find_import(resolver, name, GPOINTER_TO_INT(usage));
        const MacroEntry *predefined = macro_find_definition(resolver->state.predefined, name);
        if (entry && entry != predefined && (entry->kind == MACRO_DEFINE || predefined)) {
            file->imports = file->imports ? file->imports : g_ptr_array_new();
            g_ptr_array_add(file->imports, (void *)entry);
        }
    }
    if (file->imports) {
        g_ptr_array_sort_values(file->imports, compare_names);
    }
    g_hash_table_remove_all(resolver->usages);
    g_hash_table_remove_all(resolver->prefixes);
    g_hash_table_remove_all(resolver->visited);
}

LexedFile *macro_imports_lex_defines(char *const *defines) {
    GString *text = g_string_new(NULL);
    for (; defines && *defines; defines++) {
        int length = (int)strcspn(*defines, "=");
        g_string_append_printf(text, "`undef %.*s\n`define %.*s %s\n\n", length, *defines, length,
                               *defines, *defines + length);
    }
    g_autoptr(GBytes) bytes = g_string_free_to_bytes(text);
    return lexed_file_new(bytes);
}

bool macro_imports_resolve(const MacroSources *sources) {
    const MacroSummary *predefined = &sources->predefined->macros;
    g_autoptr(GHashTable) usages = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) prefixes = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) resolved = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    ImportResolver resolver = {macro_state_new(predefined, NULL),
                               {macro_table_new(sources->files, predefined),
                                macro_table_new(sources->excluded_files, predefined)},
                               .parses_all_branches = predefined->definitions->len == 0,
                               .usages = usages,
                               .prefixes = prefixes,
                               .visited = visited,
                               .pending = pending};
    guint named_count = sources->named_files->len;
    for (guint i = 0; i < named_count + sources->files->len; i++) {
        resolver.is_named = i < named_count;
        LoadedFile *file = resolver.is_named ? sources->named_files->pdata[i]
                                             : sources->files->pdata[i - named_count];
        if (file->inputs && g_hash_table_add(resolved, file)) {
            resolve_file(&resolver, file);
        }
        if (resolver.is_named) {
            macro_state_apply_file(&resolver.state, file);
        }
    }
    macro_state_clear(&resolver.state);
    for (int i = 0; i < TABLE_COUNT; i++) {
        macro_table_clear(&resolver.tables[i]);
    }
    return !resolver.has_unknown_macro;
}
