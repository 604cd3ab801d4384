// One hash table indexes scopes, names and ports; `key_kind` separates their key spaces.
#include "rtl/symbols/symbols.h"

#include <string.h>

enum { MAX_CONSTANT_NODES = 256 };
enum {
    KEY_SCOPE,
    KEY_NAME,
    KEY_PORT,
    KEY_PARAMETER,
    KEY_SCOPE_NAME,
    KEY_SELECTOR,
    KEY_BRANCH,
    KEY_GUARD
};

static uint64_t make_key(int key_kind, uint32_t scope, uint64_t name) {
    return name_combine_hashes(name_combine_hashes(key_kind, scope), name);
}

void symbols_init(SymbolTable *table) {
    *table = (SymbolTable){ARRAY_NEW(Scope),
                           ARRAY_NEW(Symbol),
                           ARRAY_NEW(Import),
                           ARRAY_NEW(Syntax),
                           ARRAY_NEW(BranchCondition),
                           ARRAY_NEW(GenerateGuard),
                           ARRAY_NEW(NameHash),
                           index_map_new(),
                           .term_index = index_map_new()};
    array_push(table->scopes, &(Scope){.parent = NO_INDEX,
                                       .first_import = NO_INDEX,
                                       .next_namesake = NO_INDEX,
                                       .kind = SCOPE_FILE});
    array_push(table->terms, &(Syntax){0});
    array_push(table->branches, &(BranchCondition){0});
    array_push(table->guards, &(GenerateGuard){0});
}

void symbols_finish(SymbolTable *table) {
    table->config = NULL;
    g_clear_pointer(&table->term_index, g_hash_table_unref);
}

void symbols_clear(SymbolTable *table) {
    symbols_finish(table);
    g_array_unref(table->union_members);
    g_array_unref(table->scopes);
    g_array_unref(table->symbols);
    g_array_unref(table->imports);
    g_array_unref(table->terms);
    g_array_unref(table->branches);
    g_array_unref(table->guards);
    g_hash_table_unref(table->index);
}

// A string of up to seven characters has its numeric value. A longer one has a hash above those.
static uint64_t get_term_value(const Syntax *node) {
    if (node->kind != TOKEN_StringLiteral || !node->text) {
        return node->value;
    }
    if (node->length < 2 || memchr(node->text, '\\', node->length)) {
        return NUMBER_UNKNOWN;
    }
    if (node->length - 2 >= sizeof(uint64_t)) {
        return name_compute_hash(node->text, node->length) >> 1;
    }
    uint64_t value = 0;
    for (uint32_t i = 1; i + 1 < node->length; i++) {
        value = value << 8 | (uint8_t)node->text[i];
    }
    return value;
}

// Hashes the first `size` nodes of a subtree.
static uint64_t hash_nodes(const Syntax *node, uint32_t size) {
    uint64_t hash = 0;
    for (uint32_t i = 0; i < size; i++) {
        uint64_t shape = (uint64_t)(i ? node[i].size : size) << 16 | node[i].kind;
        hash = name_combine_hashes(name_combine_hashes(hash, shape), get_term_value(node + i));
    }
    return hash;
}

static uint64_t hash_subtree(const Syntax *node) {
    return hash_nodes(node, node ? node->size : 0);
}

static TermId append_term(SymbolTable *table, const Syntax *node, uint32_t size) {
    TermId term = table->terms->len;
    g_array_append_vals(table->terms, node, size);
    Syntax *copy = &g_array_index(table->terms, Syntax, term);
    copy->size = size;
    for (uint32_t i = 0; i < size; i++) {
        copy[i].value = get_term_value(&copy[i]);
        copy[i].text = NULL;
    }
    return term;
}

TermId symbols_store_term(SymbolTable *table, const Syntax *node) {
    if (!node) {
        return 0;
    }
    // Only a declarator's dimensions are needed, so its initializer is dropped.
    const Syntax *initializer =
        node->kind == SYNTAX_Declarator ? syntax_find_child(node, SYNTAX_EqualsValueClause) : NULL;
    uint32_t size = initializer ? initializer - node : node->size;
    uint64_t hash = hash_nodes(node, size);
    TermId term = index_map_get(table->term_index, hash);
    if (term == NO_INDEX) {
        term = append_term(table, node, size);
        index_map_set(table->term_index, hash, term);
    }
    return term;
}

TermId symbols_store_constant(SymbolTable *table, const Syntax *node) {
    return node && node->size <= MAX_CONSTANT_NODES ? symbols_store_term(table, node) : 0;
}

uint32_t symbols_open_scope(SymbolTable *table, uint32_t parent, ScopeKind kind,
                            uint64_t scope_id) {
    uint64_t key = make_key(KEY_SCOPE, parent, name_combine_hashes(kind, scope_id));
    uint32_t index = index_map_get(table->index, key);
    if (index == NO_INDEX) {
        index = table->scopes->len;
        uint32_t owner = kind == SCOPE_NESTED ? symbols_get_scope(table, parent)->owner : index;
        array_push(table->scopes, &(Scope){scope_id, parent, owner, NO_INDEX,
                                           .next_namesake = NO_INDEX, .kind = kind});
        index_map_set(table->index, key, index);
    }
    return index;
}

uint32_t symbols_find_member(const SymbolTable *table, uint32_t scope, NameHash name) {
    return index_map_get(table->index, make_key(KEY_NAME, scope, name));
}

uint32_t symbols_add_symbol(SymbolTable *table, const Symbol *symbol) {
    bool is_qualified = symbol->kind == SYMBOL_UNDECLARED && symbol->origin;
    NameHash name = is_qualified ? name_combine_hashes(symbol->origin, symbol->name) : symbol->name;
    uint32_t index = symbols_find_member(table, symbol->scope, name);
    if (index == NO_INDEX) {
        index = array_push(table->symbols, symbol);
        index_map_set(table->index, make_key(KEY_NAME, symbol->scope, name), index);
    }
    return index;
}

void symbols_name_scope(SymbolTable *table, uint32_t scope, NameHash name) {
    uint64_t key = make_key(KEY_SCOPE_NAME, scope, 0);
    Symbol label = {name, .scope = symbols_get_scope(table, scope)->parent, .inner_scope = scope,
                    .kind = SYMBOL_SCOPE};
    Symbol *symbol = symbols_get_symbol(table, symbols_add_symbol(table, &label));
    if (symbol->kind == SYMBOL_SCOPE && index_map_get(table->index, key) == NO_INDEX) {
        index_map_set(table->index, key, 0);
        if (symbol->inner_scope != scope) {
            Scope *first = symbols_get_scope(table, symbol->inner_scope);
            symbols_get_scope(table, scope)->next_namesake = first->next_namesake;
            first->next_namesake = scope;
        }
    }
}

uint32_t symbols_add_branch(SymbolTable *table, uint32_t parent, uint64_t selector_id,
                            uint32_t choice) {
    uint64_t key = make_key(KEY_BRANCH, parent, name_combine_hashes(selector_id, choice));
    uint32_t branch = index_map_get(table->index, key);
    if (branch == NO_INDEX) {
        uint64_t selector_key = make_key(KEY_SELECTOR, 0, selector_id);
        uint32_t selector = MIN(index_map_get(table->index, selector_key), table->branches->len);
        branch = array_push(table->branches, &(BranchCondition){parent, selector, choice});
        index_map_set(table->index, selector_key, selector);
        index_map_set(table->index, key, branch);
    }
    return branch;
}

uint32_t symbols_add_guard(SymbolTable *table, GenerateGuard guard, const Syntax *value,
                           const Syntax *case_item) {
    const Syntax *body = syntax_get_last_child(case_item);
    uint64_t hash = name_combine_hashes(guard.parent, guard.is_true);
    hash = name_combine_hashes(hash, hash_subtree(value));
    for (const Syntax *label = body ? case_item + 1 : NULL; label != body; label += label->size) {
        hash = name_combine_hashes(hash, hash_subtree(label));
    }
    uint64_t key = make_key(KEY_GUARD, guard.scope, hash);
    uint32_t index = index_map_get(table->index, key);
    if (index != NO_INDEX) {
        return index;
    }
    guard.value = symbols_store_constant(table, value);
    guard.labels = table->terms->len;
    for (const Syntax *label = body ? case_item + 1 : NULL; label != body; label += label->size) {
        guard.label_count += !syntax_is_token(label) && append_term(table, label, label->size);
    }
    index = array_push(table->guards, &guard);
    index_map_set(table->index, key, index);
    return index;
}

void symbols_add_import(SymbolTable *table, uint32_t scope, NameHash package, NameHash name) {
    Scope *owner = symbols_get_scope(table, symbols_get_scope(table, scope)->owner);
    owner->first_import = array_push(table->imports, &(Import){package, name, owner->first_import});
}

uint32_t symbols_lookup_name(const SymbolTable *table, uint32_t scope, NameHash name) {
    uint32_t found = NO_INDEX;
    for (; scope != NO_INDEX && found == NO_INDEX;
         scope = symbols_get_scope(table, scope)->parent) {
        found = symbols_find_member(table, scope, name);
        // A name that is undeclared at file scope may still be imported by a module.
        if (found != NO_INDEX && scope == FILE_SCOPE &&
            symbols_get_symbol(table, found)->kind == SYMBOL_UNDECLARED) {
            return NO_INDEX;
        }
    }
    return found;
}

uint32_t symbols_lookup_or_add(SymbolTable *table, uint32_t scope, NameHash package,
                               NameHash name) {
    uint32_t found = package ? NO_INDEX : symbols_lookup_name(table, scope, name);
    Symbol undeclared = {name, package, symbols_get_scope(table, scope)->owner,
                         .kind = SYMBOL_UNDECLARED};
    return found != NO_INDEX ? found : symbols_add_symbol(table, &undeclared);
}

static uint64_t make_port_key(uint32_t scope, PortKey key) {
    return make_key(key.is_parameter ? KEY_PARAMETER : KEY_PORT, scope,
                    key.name ? key.name : key.position);
}

uint32_t symbols_find_port(const SymbolTable *table, uint32_t scope, PortKey key) {
    return index_map_get(table->index, make_port_key(scope, key));
}

// Ports that exist only in a later configuration are numbered after those of the first.
void symbols_add_port(SymbolTable *table, uint32_t scope, PortKey key, uint32_t symbol) {
    if (key.name && symbols_find_port(table, scope, key) != NO_INDEX) {
        return;
    }
    Scope *owner = symbols_get_scope(table, scope);
    key.position = key.is_parameter ? owner->parameter_count++ : owner->port_count++;
    index_map_set(table->index, make_port_key(scope, key), symbol);
    key.name = 0;
    index_map_set(table->index, make_port_key(scope, key), symbol);
}
