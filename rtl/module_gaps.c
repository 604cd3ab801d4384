#include "rtl/module_gaps.h"

#include "rtl/design/text_scanner.h"
#include "rtl/symbols/linker.h"

enum { MAX_CELL_PORTS = 12, MIN_NETLIST_GATES = 16 };

// One per scope; only those of modules are used.
typedef struct {
    const LoadedFile *file;
    const UnitBlock *first_block; // NULL if the module has no block
    uint32_t logic_count;         // blocks other than parameters and types
    uint32_t gate_count;
    bool has_output, has_vector, is_stub;
} ModuleInfo;

typedef struct {
    Unread *unread;
    GHashTable *definitions; // module name's hash to ModuleInfo
} GapFinder;

static uint32_t get_owner(const Unit *unit, uint32_t scope) {
    return symbols_get_scope(&unit->symbols, scope)->owner;
}

static bool may_be_vector(const Syntax *type) {
    for (uint32_t i = 0; type && i < type->size; i++) {
        if (type[i].kind == SYNTAX_VariableDimension || type[i].kind == SYNTAX_NamedType) {
            return true;
        }
    }
    return false;
}

static ModuleInfo *describe_modules(const LoadedFile *file) {
    const Unit *unit = file->unit;
    ModuleInfo *modules = g_new0(ModuleInfo, unit->symbols.scopes->len);
    for (guint i = 0; i < unit->blocks->len; i++) {
        const UnitBlock *block = &g_array_index(unit->blocks, UnitBlock, i);
        uint32_t scope = g_array_index(unit->type_infos, NodeTypeInfo, block->nodes.first).scope;
        ModuleInfo *module = &modules[get_owner(unit, scope)];
        module->first_block = module->first_block ? module->first_block : block;
        module->logic_count +=
            block->block.kind != BLOCK_PARAMETER && block->block.kind != BLOCK_TYPEDEF;
    }
    for (guint i = 0; i < unit->symbols.symbols->len; i++) {
        const Symbol *symbol = symbols_get_symbol(&unit->symbols, i);
        if (symbol->category >= NODE_INPUT && symbol->category <= NODE_INOUT) {
            ModuleInfo *module = &modules[symbol->scope];
            module->has_output |= symbol->category == NODE_OUTPUT;
            module->has_vector =
                module->has_vector || may_be_vector(symbols_get_term(&unit->symbols, symbol->type));
        }
    }
    return modules;
}

static const ModuleInfo *find_definition(const GapFinder *finder, NameHash name) {
    return g_hash_table_lookup(finder->definitions, GSIZE_TO_POINTER(name));
}

static void add_definitions(GapFinder *finder, const LoadedFile *file, ModuleInfo *modules) {
    for (guint i = 0; i < file->unit->symbols.scopes->len; i++) {
        const Scope *scope = symbols_get_scope(&file->unit->symbols, i);
        modules[i].file = file;
        modules[i].is_stub = modules[i].has_output &&
                             scope_ref_is_stub((ScopeRef){&(LinkedUnit){.unit = file->unit}, i});
        if (scope->kind == SCOPE_MODULE || scope->kind == SCOPE_INTERFACE) {
            const ModuleInfo *existing = find_definition(finder, scope->name);
            if (!existing || existing->is_stub) {
                g_hash_table_insert(finder->definitions, GSIZE_TO_POINTER(scope->name),
                                    &modules[i]);
            }
        }
    }
}

// A primitive, or what may be a library cell: few ports, no parameter, and no vector.
static bool is_gate(const GapFinder *finder, const Unit *unit, const Instance *instance) {
    if (!instance->module) {
        return !instance->is_alias;
    }
    const ModuleInfo *definition = find_definition(finder, instance->module);
    Span connections = instance->connections;
    return connections.count > 0 && connections.count <= MAX_CELL_PORTS &&
           !g_array_index(unit->connections, Connection, connections.first).port.is_parameter &&
           !(definition && definition->has_vector);
}

static bool is_netlist(const ModuleInfo *module) {
    return module->gate_count >= MIN_NETLIST_GATES && 2 * module->gate_count > module->logic_count;
}

static UnreadEntry locate_block(UnreadCause cause, const LoadedFile *file, const UnitBlock *block) {
    const LoadedFile *input = file->inputs->pdata[block->range.input];
    return (UnreadEntry){cause, input->source.path, .line = block->block.first_line};
}

// A unit stores only the hash of the name. If a macro produces the name, returns the macro.
static char *find_module_name(const char *text, NameHash name) {
    const char *end = text + strlen(text);
    TextToken first = text_read_token(text, end);
    TextToken token = first;
    while (token.start < end && name_compute_hash(token.start, token.end - token.start) != name) {
        token = text_read_token(token.end, end);
    }
    token = token.start < end ? token : first;
    return g_strndup(token.start, token.end - token.start);
}

static void add_missing_module(const GapFinder *finder, const LoadedFile *file,
                               const Instance *instance, const ModuleInfo *stub) {
    const UnitBlock *block = &g_array_index(file->unit->blocks, UnitBlock, instance->block);
    g_autofree char *name = find_module_name(block->block.text, instance->module);
    UnreadEntry entry = locate_block(UNREAD_MODULE, file, block);
    entry.name = name;
    if (stub) {
        entry = (UnreadEntry){UNREAD_MODULE, stub->file->source.path, .name = name};
        unread_add(finder->unread, entry, "module %s has outputs but no logic", name);
    } else {
        unread_add(finder->unread, entry, "no file that was read defines module %s", name);
    }
}

static void add_file_gaps(const GapFinder *finder, const LoadedFile *file, ModuleInfo *modules) {
    const Unit *unit = file->unit;
    for (guint i = 0; i < unit->instances->len; i++) {
        const Instance *instance = &g_array_index(unit->instances, Instance, i);
        modules[get_owner(unit, instance->scope)].gate_count += is_gate(finder, unit, instance);
    }
    g_autoptr(GHashTable) reported_names = index_map_new();
    for (guint i = 0; i < unit->instances->len; i++) {
        const Instance *instance = &g_array_index(unit->instances, Instance, i);
        uint32_t owner = get_owner(unit, instance->scope);
        const ModuleInfo *definition = find_definition(finder, instance->module);
        // A header's fragment is checked where it is included, and a netlist stands for its cells.
        bool is_covered = (owner == FILE_SCOPE && file->is_included) ||
                          (is_netlist(&modules[owner]) && is_gate(finder, unit, instance));
        if (instance->module && (!definition || definition->is_stub) && !is_covered &&
            g_hash_table_add(reported_names, GSIZE_TO_POINTER(instance->module))) {
            add_missing_module(finder, file, instance, definition);
        }
    }
    for (guint i = 0; i < unit->symbols.scopes->len; i++) {
        if (is_netlist(&modules[i])) {
            UnreadEntry entry = locate_block(UNREAD_NETLIST, file, modules[i].first_block);
            entry.name = modules[i].first_block->block.module;
            unread_add(finder->unread, entry,
                       "module %s is a netlist of %u gates or cells, whose logic is not analyzed",
                       entry.name, modules[i].gate_count);
        }
    }
}

void module_gaps_collect(Unread *unread, const GPtrArray *files, size_t file_count) {
    g_autoptr(GHashTable) definitions = index_map_new();
    g_autoptr(GPtrArray) modules_by_file = g_ptr_array_new_with_free_func(g_free);
    GapFinder finder = {unread, definitions};
    for (size_t i = 0; i < file_count; i++) {
        g_ptr_array_add(modules_by_file, describe_modules(files->pdata[i]));
        add_definitions(&finder, files->pdata[i], modules_by_file->pdata[i]);
    }
    for (size_t i = 0; i < file_count; i++) {
        add_file_gaps(&finder, files->pdata[i], modules_by_file->pdata[i]);
    }
}
