// Lookup order: enclosing scopes, then imports, then the top level of every file.
#include "rtl/symbols/linker.h"

#include "rtl/source/sources.h"

enum { KEY_MODULE, KEY_PACKAGE, KEY_TOP_LEVEL, KEY_UNION_MEMBER };
enum { BASE_SHARED_STEPS = 1 << 26, BUDGET_STEPS_PER_NAME = 256 };

typedef struct {
    ScopeRef scope_ref;
    uint32_t next; // next definition with the same name
} Definition;

static void add_definition(Linker *linker, int key_kind, NameHash name, ScopeRef scope_ref) {
    uint64_t key = name_combine_hashes(key_kind, name);
    Definition definition = {scope_ref, index_map_get(linker->index, key)};
    index_map_set(linker->index, key, array_push(linker->definitions, &definition));
}

static void add_unit(Linker *linker, uint32_t index) {
    const LinkedUnit *unit = &linker->units[index];
    const SymbolTable *table = &unit->unit->symbols;
    for (uint32_t i = 0; i < table->scopes->len; i++) {
        const Scope *scope = symbols_get_scope(table, i);
        if (scope->kind != SCOPE_FILE && scope->kind != SCOPE_NESTED) {
            int key_kind = scope->kind == SCOPE_PACKAGE ? KEY_PACKAGE : KEY_MODULE;
            add_definition(linker, key_kind, scope->name, (ScopeRef){unit, i});
        }
    }
    for (guint i = 0; i < table->union_members->len; i++) {
        index_map_set(
            linker->index,
            name_combine_hashes(KEY_UNION_MEMBER, g_array_index(table->union_members, NameHash, i)),
            0);
    }
    for (uint32_t i = 0; i < table->symbols->len; i++) {
        const Symbol *symbol = symbols_get_symbol(table, i);
        linker->symbol_units[unit->first_symbol + i] = index;
        // Signals outside any module belong to file fragments and are not visible to other files.
        bool is_signal = symbol->kind == SYMBOL_VALUE && symbol->category < NODE_PARAMETER;
        if (symbol->scope == FILE_SCOPE && symbol->kind <= SYMBOL_FUNCTION && !is_signal) {
            add_definition(linker, KEY_TOP_LEVEL, symbol->name, (ScopeRef){unit, FILE_SCOPE});
        }
    }
}

void linker_init(Linker *linker, LinkedUnit *units, uint32_t unit_count) {
    *linker =
        (Linker){units, unit_count, .definitions = ARRAY_NEW(Definition), .index = index_map_new()};
    linker->budget = g_malloc0(sizeof(WorkBudget) + unit_count * sizeof(UnitBudget));
    linker->budget->shared_steps = BASE_SHARED_STEPS;
    for (uint32_t i = 0; i < unit_count; i++) {
        size_t name_count =
            (size_t)units[i].unit->symbols.symbols->len + units[i].unit->accesses->len;
        linker->budget->units[i].remaining_steps = (int64_t)name_count * BUDGET_STEPS_PER_NAME;
        linker->budget->shared_steps += (int64_t)name_count * BUDGET_STEPS_PER_NAME;
        units[i].first_symbol = linker->symbol_count;
        linker->symbol_count += units[i].unit->symbols.symbols->len;
    }
    linker->symbol_units = g_new(uint32_t, linker->symbol_count);
    linker->resolved_symbols = g_new0(uint32_t, linker->symbol_count);
    for (uint32_t i = 0; i < unit_count; i++) {
        add_unit(linker, i);
    }
}

void linker_clear(Linker *linker) {
    g_free(linker->budget);
    g_free(linker->symbol_units);
    g_free(linker->resolved_symbols);
    g_array_unref(linker->definitions);
    g_hash_table_unref(linker->index);
}

void linker_report_limits(Unread *unread, const Linker *linker) {
    for (uint32_t i = 0; i < linker->unit_count; i++) {
        if (linker->budget->units[i].is_exceeded) {
            unread_add(unread, (UnreadEntry){.cause = UNREAD_LIMIT, .file = linker->units[i].path},
                       "its connections exceed the size limit and were left out, as when thousands "
                       "of blocks drive and read one signal");
        } else if (linker->budget->units[i].is_too_deep) {
            unread_add(unread, (UnreadEntry){.cause = UNREAD_LIMIT, .file = linker->units[i].path},
                       "its signals pass more than %d levels of hierarchy, and were not followed "
                       "through those",
                       MAX_HIERARCHY_DEPTH);
        }
    }
}

const Symbol *linker_get_symbol(const Linker *linker, uint32_t symbol) {
    const LinkedUnit *unit = &linker->units[linker->symbol_units[symbol]];
    return symbols_get_symbol(&unit->unit->symbols, symbol - unit->first_symbol);
}

ScopeRef linker_get_scope(const Linker *linker, uint32_t symbol) {
    return (ScopeRef){&linker->units[linker->symbol_units[symbol]],
                      linker_get_symbol(linker, symbol)->scope};
}

bool linker_is_union_member(const Linker *linker, NameHash name) {
    return index_map_get(linker->index, name_combine_hashes(KEY_UNION_MEMBER, name)) != NO_INDEX;
}

bool scope_ref_is_stub(ScopeRef scope_ref) {
    const Scope *scope = symbols_get_scope(scope_ref_get_table(scope_ref), scope_ref.scope);
    return scope->kind == SCOPE_MODULE && !scope->has_logic;
}

static ScopeRef find_nearest_definition(const Linker *linker, const LinkedUnit *referring_unit,
                                        int key_kind, NameHash name) {
    ScopeRef best = {0};
    size_t best_length = 0;
    bool is_best_stub = true;
    for (uint32_t i = index_map_get(linker->index, name_combine_hashes(key_kind, name));
         i != NO_INDEX && linker_consume_budget(linker, referring_unit, 4);) {
        const Definition *definition = &g_array_index(linker->definitions, Definition, i);
        i = definition->next;
        bool is_only_definition = !best.unit && i == NO_INDEX;
        size_t length = is_only_definition
                            ? 0
                            : source_get_common_prefix_length(referring_unit->path,
                                                              definition->scope_ref.unit->path);
        bool is_stub = scope_ref_is_stub(definition->scope_ref);
        if (is_stub == is_best_stub ? length >= best_length : is_best_stub) {
            is_best_stub = is_stub;
            best = definition->scope_ref;
            best_length = length;
        }
    }
    return best;
}

ScopeRef linker_find_module(const Linker *linker, const LinkedUnit *referring_unit, NameHash name) {
    return name ? find_nearest_definition(linker, referring_unit, KEY_MODULE, name) : (ScopeRef){0};
}

static uint32_t get_declared_symbol(const LinkedUnit *unit, uint32_t symbol) {
    if (symbol == NO_INDEX ||
        symbols_get_symbol(&unit->unit->symbols, symbol)->kind == SYMBOL_UNDECLARED) {
        return NO_INDEX;
    }
    return unit->first_symbol + symbol;
}

uint32_t linker_find_member(ScopeRef scope_ref, NameHash name) {
    return scope_ref.unit ? get_declared_symbol(scope_ref.unit,
                                                symbols_find_member(scope_ref_get_table(scope_ref),
                                                                    scope_ref.scope, name))
                          : NO_INDEX;
}

static uint32_t find_imported(const Linker *linker, ScopeRef scope_ref, NameHash name) {
    const SymbolTable *table = scope_ref_get_table(scope_ref);
    uint32_t found = NO_INDEX;
    for (uint32_t scope = scope_ref.scope; scope != NO_INDEX && found == NO_INDEX;
         scope = symbols_get_scope(table, scope)->parent) {
        for (uint32_t i = symbols_get_scope(table, scope)->first_import;
             i != NO_INDEX && linker_consume_budget(linker, scope_ref.unit, 4);) {
            const Import *import = &g_array_index(table->imports, Import, i);
            i = import->next;
            if (import->name == name) { // an explicit import takes precedence over wildcards
                return linker_find_member(
                    find_nearest_definition(linker, scope_ref.unit, KEY_PACKAGE, import->package),
                    name);
            }
            if (!import->name && found == NO_INDEX) {
                found = linker_find_member(
                    find_nearest_definition(linker, scope_ref.unit, KEY_PACKAGE, import->package),
                    name);
            }
        }
    }
    return found;
}

uint32_t linker_lookup_name(const Linker *linker, ScopeRef scope_ref, NameHash package,
                            NameHash name) {
    if (package) {
        ScopeRef package_scope =
            find_nearest_definition(linker, scope_ref.unit, KEY_PACKAGE, package);
        uint32_t member = linker_find_member(package_scope, name);
        return member == NO_INDEX && package_scope.unit ? find_imported(linker, package_scope, name)
                                                        : member; // re-exported
    }
    uint32_t found = get_declared_symbol(
        scope_ref.unit, symbols_lookup_name(scope_ref_get_table(scope_ref), scope_ref.scope, name));
    if (found == NO_INDEX) {
        found = find_imported(linker, scope_ref, name);
    }
    return found != NO_INDEX
               ? found
               : linker_find_member(
                     find_nearest_definition(linker, scope_ref.unit, KEY_TOP_LEVEL, name), name);
}

uint32_t linker_resolve_symbol(const Linker *linker, const LinkedUnit *unit, uint32_t symbol) {
    const Symbol *local = symbols_get_symbol(&unit->unit->symbols, symbol);
    uint32_t global_symbol = unit->first_symbol + symbol;
    if (local->kind != SYMBOL_UNDECLARED) {
        return global_symbol;
    }
    if (!linker->resolved_symbols[global_symbol]) {
        uint32_t found =
            linker_lookup_name(linker, (ScopeRef){unit, local->scope}, local->origin, local->name);
        linker->resolved_symbols[global_symbol] = 1 + (found == NO_INDEX ? global_symbol : found);
    }
    return linker->resolved_symbols[global_symbol] - 1;
}
