// Builds nets and attaches blocks to them. A block whose kind is not selected is replaced by
// pass-through arcs.
#include "rtl/graph/netlist.h"

#include "rtl/graph/index_mapping.h"

// Selecting few kinds (only registers, for example) requires long searches through the unselected
// logic, so each pass-through access adds to the budget.
enum { BUDGET_STEPS_PER_PASS_THROUGH = 32768 };

static constexpr Net EMPTY_NET = {SELECT_LIST_EMPTY, SELECT_LIST_EMPTY, SELECT_LIST_EMPTY, false};

SelectPath netlist_add_junction(Netlist *netlist) {
    return (SelectPath){.net = array_push(netlist->nets, &EMPTY_NET)};
}

void netlist_add_arc(Netlist *netlist, NetArc arc) {
    Net *net = netlist_get_net(netlist, arc.from.path.net);
    select_index_add(&netlist->arcs, arc.direction == ARC_UP ? &net->up_arcs : &net->arcs,
                     &arc.from);
}

void netlist_add_reader(Netlist *netlist, NetReference reference, uint32_t block) {
    Terminal reader = {{.path = reference.path}, reference.branches, block, .role = reference.role};
    select_index_add(&netlist->readers, &netlist_get_net(netlist, reference.path.net)->readers,
                     &reader.entry);
}

void netlist_add_driver(Netlist *netlist, const LinkedUnit *unit, NetReference reference,
                        uint32_t block, EdgeTiming timing) {
    array_push(netlist->drivers, &(Terminal){{.path = reference.path},
                                             reference.branches,
                                             block,
                                             unit - netlist->fold_context->linker->units,
                                             .timing = timing});
}

// Returns the scope that a hierarchical name enters at symbol `index`. Interfaces are excluded,
// because they are connected by arcs.
static ScopeRef get_inner_scope(const Linker *linker, uint32_t index) {
    const Symbol *symbol = linker_get_symbol(linker, index);
    ScopeRef scope_ref = linker_get_scope(linker, index);
    if (symbol->kind == SYMBOL_SCOPE) {
        return (ScopeRef){scope_ref.unit, symbol->inner_scope};
    }
    scope_ref = symbol->kind == SYMBOL_INSTANCE
                    ? linker_find_module(linker, scope_ref.unit, symbol->origin)
                    : (ScopeRef){0};
    bool is_module =
        scope_ref.unit &&
        symbols_get_scope(scope_ref_get_table(scope_ref), scope_ref.scope)->kind == SCOPE_MODULE;
    return is_module ? scope_ref : (ScopeRef){0};
}

static SelectStep fold_select_step(FoldContext *fold_context, ScopeRef scope_ref, TermId selector) {
    int64_t low = 0;
    int64_t high = 0;
    const Syntax *node = symbols_get_term(scope_ref_get_table(scope_ref), selector);
    bool is_exact =
        node && fold_selector(&low, &high, fold_context, scope_ref, node) == CONST_EXACT;
    return is_exact ? (SelectStep){(int32_t)low, (int32_t)high} : SELECT_ANY_INDEX;
}

typedef struct {
    GArray *references;
    FoldContext *fold_context;
    const LinkedUnit *unit;
    const Access *access;
} Resolution;

static void resolve_steps(const Resolution *resolution, NetReference reference, uint32_t index);

// Continues at the member `name` of each scope that `reference` names. Returns false if none has
// it.
static bool resolve_scope_member(const Resolution *resolution, NetReference reference,
                                 NameHash name, uint32_t index) {
    const Linker *linker = resolution->fold_context->linker;
    if (linker_get_symbol(linker, reference.path.net)->kind == SYMBOL_INSTANCE) {
        reference.branches.ids[BRANCH_GENERATE] = UNCONDITIONAL; // the net is another instance's
    }
    bool is_found = false;
    ScopeRef scope_ref = get_inner_scope(linker, reference.path.net);
    while (scope_ref.unit && scope_ref.scope != NO_INDEX &&
           linker_consume_budget(linker, resolution->unit, sizeof(Terminal) / 2)) {
        reference.path = (SelectPath){.net = linker_find_member(scope_ref, name)};
        if (reference.path.net != NO_INDEX) {
            is_found = true;
            resolve_steps(resolution, reference, index + 1);
        }
        scope_ref.scope =
            symbols_get_scope(scope_ref_get_table(scope_ref), scope_ref.scope)->next_namesake;
    }
    return is_found;
}

// The members of a union share their bits.
static bool is_union_member(FoldContext *fold_context, const SelectPath *path, NameHash member) {
    return member && !path->is_truncated && linker_is_union_member(fold_context->linker, member) &&
           fold_get_type(fold_context, index_mapping_get_type(fold_context, path)).is_union;
}

// Applies the steps of resolution->access from `index` on to `reference`.
static void resolve_steps(const Resolution *resolution, NetReference reference, uint32_t index) {
    const Access *access = resolution->access;
    SelectPath *path = &reference.path;
    for (; index < access->steps.count; index++) {
        const AccessStep *step =
            &g_array_index(resolution->unit->unit->steps, AccessStep, access->steps.first + index);
        if (step->member && resolve_scope_member(resolution, reference, step->member, index)) {
            return;
        }
        path->is_truncated |= is_union_member(resolution->fold_context, path, step->member);
        SelectStep select =
            step->member
                ? (SelectStep){(int32_t)step->member, (int32_t)step->member}
                : fold_select_step(resolution->fold_context,
                                   (ScopeRef){resolution->unit, access->scope}, step->selector);
        select_path_add_step(path, select, step->member != 0);
        path->is_slice = step->is_range && !path->is_truncated && select.low != INT32_MIN;
        path->is_truncated |= step->is_range;
    }
    array_push(resolution->references, &reference);
}

void netlist_resolve_access(GArray *references, Netlist *netlist, const LinkedUnit *unit,
                            const Access *access) {
    const Linker *linker = netlist->fold_context->linker;
    NetReference reference = {{.net = linker_resolve_symbol(linker, unit, access->symbol)},
                              exclusion_link_branches(&netlist->exclusions, unit, access->branches),
                              access->role};
    ScopeRef scope_ref = linker_get_scope(linker, reference.path.net);
    ScopeKind kind = symbols_get_scope(scope_ref_get_table(scope_ref), scope_ref.scope)->kind;
    if (kind == SCOPE_PACKAGE || kind == SCOPE_FILE) {
        reference.branches.ids[BRANCH_GENERATE] = UNCONDITIONAL; // all instances share the net
    }
    resolve_steps(&(Resolution){references, netlist->fold_context, unit, access}, reference, 0);
}

// `references` is scratch space.
static void add_block(Netlist *netlist, const LinkedUnit *unit, const UnitBlock *block,
                      uint32_t block_id, GArray *references) {
    SelectPath junction = block_id == NO_INDEX ? netlist_add_junction(netlist) : (SelectPath){0};
    if (block_id == NO_INDEX && BLOCK_KINDS_PAPER >> block->block.kind & 1) {
        netlist->fold_context->linker->budget->shared_steps +=
            (int64_t)block->accesses.count * BUDGET_STEPS_PER_PASS_THROUGH;
    }
    for (uint32_t i = 0; i < block->accesses.count; i++) {
        const Access *access =
            &g_array_index(unit->unit->accesses, Access, block->accesses.first + i);
        netlist_resolve_access(g_array_set_size(references, 0), netlist, unit, access);
        for (guint j = 0; j < references->len; j++) {
            NetReference reference = g_array_index(references, NetReference, j);
            netlist_get_net(netlist, reference.path.net)->is_driven |= access->is_write;
            if (block_id == NO_INDEX) {
                netlist_add_arc(netlist,
                                (NetArc){.from.path = access->is_write ? junction : reference.path,
                                         .to = access->is_write ? reference.path : junction,
                                         .branches = reference.branches,
                                         .propagation = PROPAGATE_ANY,
                                         .timing = block->timing});
            } else if (access->is_write) {
                netlist_add_driver(netlist, unit, reference, block_id, block->timing);
            } else {
                netlist_add_reader(netlist, reference, block_id);
            }
        }
    }
}

void netlist_init_empty(Netlist *netlist, FoldContext *fold_context) {
    const Linker *linker = fold_context->linker;
    *netlist = (Netlist){fold_context, .nets = ARRAY_NEW(Net), .drivers = ARRAY_NEW(Terminal)};
    exclusion_table_init(&netlist->exclusions, linker);
    select_index_init(&netlist->arcs, sizeof(NetArc));
    select_index_init(&netlist->readers, sizeof(Terminal));
    g_array_set_size(netlist->nets, linker->symbol_count);
    for (uint32_t i = 0; i < linker->symbol_count; i++) {
        *netlist_get_net(netlist, i) = EMPTY_NET;
    }
}

void netlist_init(Netlist *netlist, FoldContext *fold_context) {
    const Linker *linker = fold_context->linker;
    netlist_init_empty(netlist, fold_context);
    g_autoptr(GArray) references = ARRAY_NEW(NetReference);
    for (uint32_t i = 0; i < linker->unit_count; i++) {
        const LinkedUnit *unit = &linker->units[i];
        for (guint j = 0; j < unit->unit->blocks->len; j++) {
            const UnitBlock *block = &g_array_index(unit->unit->blocks, UnitBlock, j);
            if (!block->has_instances) {
                add_block(netlist, unit, block, unit->block_ids[j], references);
            }
        }
    }
    netlist_add_instances(netlist, linker->units, linker->unit_count);
}

void netlist_clear(Netlist *netlist) {
    g_array_unref(netlist->nets);
    exclusion_table_clear(&netlist->exclusions);
    select_index_clear(&netlist->arcs);
    select_index_clear(&netlist->readers);
    g_array_unref(netlist->drivers);
}
