// Lowers signals and named constants. Each inlined instance and call has its own cells.
#include "trojan/lower.h"

// An enum value below this is a label, such as a state; a larger one may hide a password.
constexpr int64_t MIN_NUMERIC_ENUM_VALUE = 1 << 14;

static Cell make_constant_cell(Lowering *lowering, const Symbol *symbol, ScopeRef scope_ref,
                               Cell cell) {
    cell.type = CELL_CONSTANT;
    cell.is_enum = symbol->category == NODE_ENUM_VALUE;
    const Syntax *term = symbols_get_term(scope_ref_get_table(scope_ref), symbol->value);
    Constant value = fold_constant(lowering->constant_folder, scope_ref, term);
    if (cell.is_enum && (value.number < MIN_NUMERIC_ENUM_VALUE || symbol->offset > 0)) {
        value = (Constant){0};
    }
    term = syntax_unwrap_expression(term);
    if (!value.kind && !cell.is_enum && term && syntax_get_literal_width(term) >= 64) {
        value = (Constant){WIDE_CONSTANT_VALUE, CONST_EXACT};
    }
    cell.is_known = value.kind;
    cell.value = cell.is_known ? value.number : 0;
    return cell;
}

// Whether `symbol` is an instance of an interface that only bundles signals, like a struct.
static bool is_signal_bundle(const Lowering *lowering, const Symbol *symbol, ScopeRef scope_ref) {
    if (symbol->kind != SYMBOL_INSTANCE || lowering->form != CIRCUIT_NORMALIZED) {
        return false;
    }
    ScopeRef child =
        linker_find_module(lowering->constant_folder->linker, scope_ref.unit, symbol->origin);
    const Scope *scope =
        child.unit ? symbols_get_scope(scope_ref_get_table(child), child.scope) : NULL;
    return scope && scope->kind == SCOPE_INTERFACE && !scope->has_logic;
}

// `is_bound` is true for a port that an instance or a call connects.
static uint32_t add_symbol_cell(Lowering *lowering, uint32_t index, bool is_bound) {
    FoldContext *constant_folder = lowering->constant_folder;
    const Symbol *symbol = linker_get_symbol(constant_folder->linker, index);
    ScopeRef scope_ref = linker_get_scope(constant_folder->linker, index);
    const Scope *scope = symbols_get_scope(scope_ref_get_table(scope_ref), symbol->scope);
    const ModuleEntry *module = hierarchy_get_module(&lowering->hierarchy, scope_ref);
    Cell cell = {.type = CELL_SIGNAL,
                 .name = symbol->name,
                 .module = module_get_scope(module)->name,
                 .width =
                     fold_get_type(constant_folder, fold_symbol_type(constant_folder, index)).width,
                 .is_undeclared = symbol->kind == SYMBOL_UNDECLARED};
    bool is_open = !is_bound && (scope->kind == SCOPE_NESTED || !module->is_inlined);
    bool is_channel = symbol->kind == SYMBOL_INTERFACE_PORT || symbol->kind == SYMBOL_INSTANCE ||
                      symbol->kind == SYMBOL_SCOPE || symbol->category == NODE_INOUT ||
                      scope->kind == SCOPE_INTERFACE;
    is_channel = is_channel && !is_signal_bundle(lowering, symbol, scope_ref);
    cell.is_observable = is_channel || (is_open && symbol->category == NODE_OUTPUT);
    cell.is_external = is_channel || (is_open && symbol->category == NODE_INPUT);
    if (symbol->category == NODE_PARAMETER || symbol->category == NODE_ENUM_VALUE ||
        symbol->kind == SYMBOL_TYPE) {
        return lower_add_cell(lowering, make_constant_cell(lowering, symbol, scope_ref, cell), NULL,
                              0);
    }
    uint32_t signal = lower_add_cell(lowering, cell, NULL, 0);
    bool is_local = scope->kind == SCOPE_NESTED && symbol->category <= NODE_INOUT;
    if (lowering->form == CIRCUIT_NORMALIZED && !is_local) {
        Declaration declaration = {
            cell.name,
            cell.module,
            lowering->circuit->files->pdata[scope_ref.unit - constant_folder->linker->units],
            signal,
            .width = cell.width,
            .category = symbol->category,
            .is_open = is_open};
        array_push(lowering->circuit->declarations, &declaration);
    }
    return signal;
}

uint32_t lower_bind_new_symbol(Lowering *lowering, uint32_t symbol) {
    Binding binding = {symbol, add_symbol_cell(lowering, symbol, true)};
    array_push(lowering->bindings, &binding);
    return binding.cell;
}

// Whether `symbol` belongs to the function that is being lowered.
static bool is_call_local(const Lowering *lowering, uint32_t symbol) {
    uint32_t function = lowering->call.index;
    if (function == NO_INDEX || symbol == function) {
        return function != NO_INDEX;
    }
    const Linker *linker = lowering->constant_folder->linker;
    ScopeRef scope_ref = linker_get_scope(linker, symbol);
    uint32_t function_scope = linker_get_symbol(linker, function)->inner_scope;
    while (scope_ref.scope != NO_INDEX && scope_ref.scope != function_scope) {
        scope_ref.scope =
            symbols_get_scope(scope_ref_get_table(scope_ref), scope_ref.scope)->parent;
    }
    return scope_ref.scope != NO_INDEX && scope_ref.unit == linker_get_scope(linker, function).unit;
}

uint32_t lower_symbol(Lowering *lowering, uint32_t symbol) {
    if (is_call_local(lowering, symbol)) {
        if (index_map_get(lowering->call_cells, symbol) == NO_INDEX) {
            index_map_set(lowering->call_cells, symbol, add_symbol_cell(lowering, symbol, false));
        }
        return index_map_get(lowering->call_cells, symbol);
    }
    if (lowering->symbol_cells[symbol]) {
        return lowering->symbol_cells[symbol];
    }
    uint32_t cell = lowering->symbol_cells[symbol] = add_symbol_cell(lowering, symbol, false);
    ScopeRef scope_ref = linker_get_scope(lowering->constant_folder->linker, symbol);
    const ModuleEntry *module = hierarchy_get_module(&lowering->hierarchy, scope_ref);
    if (module == lowering->module && module->is_inlined) {
        array_push(lowering->instance_symbols, &symbol);
    }
    // The calls of a function that are not inlined share one copy of its body.
    if (index_map_get(lowering->hierarchy.functions, symbol) != NO_INDEX) {
        Span bindings = {array_push(lowering->bindings, &(Binding){symbol, cell}), 1};
        array_push(lowering->call_jobs,
                   &(LoweringJob){symbol, bindings, .depth = lowering->call.depth + 1});
    }
    return cell;
}
