// Lowers a design from its roots down: each inlined instance and call is a job of its own.
#include "rtl/graph/widths.h"
#include "trojan/lower.h"

#include <string.h>

// The calls that an instance inlines may add this many times its own DFG nodes, plus a constant.
enum { CALL_BUDGET_FACTOR = 2, MIN_CALL_BUDGET = 1000 };

static void lower_block(Lowering *lowering, const BlockEntry *entry) {
    const UnitBlock *block = lowering->block = entry->block;
    const LoadedFile *file = lowering->circuit->files->pdata[entry->unit];
    const LoadedFile *source_file = file->inputs->pdata[block->range.input];
    lowering->unit = &lowering->constant_folder->linker->units[entry->unit];
    CircuitBlock circuit_block = {block->block, lowering->module - lowering->hierarchy.modules,
                                  source_file->lexed, module_is_portless_root(lowering->module),
                                  block->range.start};
    circuit_block.block.file = source_file->source.path;
    array_push(lowering->circuit->blocks, &circuit_block);

    g_autofree DfgNode *nodes = g_new(DfgNode, block->nodes.count);
    g_autofree uint32_t *node_cells = g_new(uint32_t, block->nodes.count);
    memset(node_cells, 0xff, block->nodes.count * sizeof *node_cells);
    lowering->lexed_file = source_file->lexed;
    lowering->node_cells = node_cells;
    lowering->dfg = widths_annotate_dfg(nodes, lowering->constant_folder, lowering->unit, block);
    lower_statements(lowering);
    for (uint32_t i = 0; i < entry->instances.count; i++) {
        lower_instance(lowering, entry->instances.first + i);
    }
    lowering->node_cells = NULL;
}

static void lower_blocks(Lowering *lowering, uint32_t first_block) {
    for (uint32_t next = first_block; next != NO_INDEX;) {
        const BlockEntry *entry = &g_array_index(lowering->hierarchy.blocks, BlockEntry, next);
        lower_block(lowering, entry);
        next = entry->next;
    }
}

static Binding get_binding(const Lowering *lowering, LoweringJob job, uint32_t index) {
    return g_array_index(lowering->bindings, Binding, job.bindings.first + index);
}

static void lower_calls(Lowering *lowering) {
    for (guint i = 0; i < lowering->call_jobs->len; i++) {
        LoweringJob job = lowering->call = g_array_index(lowering->call_jobs, LoweringJob, i);
        g_hash_table_remove_all(lowering->call_cells);
        for (uint32_t j = 0; j < job.bindings.count; j++) {
            Binding binding = get_binding(lowering, job, j);
            index_map_set(lowering->call_cells, binding.symbol, binding.cell);
        }
        lower_blocks(lowering, index_map_get(lowering->hierarchy.functions, job.index));
    }
    g_array_set_size(lowering->call_jobs, 0);
    lowering->call = (LoweringJob){.index = NO_INDEX};
}

// Change review lists ports, including those that no block mentions.
static void lower_ports(Lowering *lowering) {
    ScopeRef scope_ref = lowering->module->scope_ref;
    for (uint32_t i = 0; i < module_get_scope(lowering->module)->port_count; i++) {
        uint32_t port = symbols_find_port(scope_ref_get_table(scope_ref), scope_ref.scope,
                                          (PortKey){.position = i});
        if (port != NO_INDEX) {
            lower_symbol(lowering, scope_ref.unit->first_symbol + port);
        }
    }
}

static void lower_module(Lowering *lowering, LoweringJob job) {
    lowering->module = &lowering->hierarchy.modules[job.index];
    lowering->call_budget = CALL_BUDGET_FACTOR * lowering->module->node_count + MIN_CALL_BUDGET;
    for (uint32_t i = 0; i < job.bindings.count; i++) {
        Binding binding = get_binding(lowering, job, i);
        lowering->symbol_cells[binding.symbol] = binding.cell;
        array_push(lowering->instance_symbols, &binding.symbol);
    }
    lower_blocks(lowering, lowering->module->first_block);
    if (lowering->form == CIRCUIT_NORMALIZED && lowering->circuit->blocks->len > 0) {
        lower_ports(lowering);
    }
    lower_calls(lowering);
    for (guint i = 0; i < lowering->instance_symbols->len; i++) {
        lowering->symbol_cells[g_array_index(lowering->instance_symbols, uint32_t, i)] = 0;
    }
    g_array_set_size(lowering->instance_symbols, 0);
}

static void lower_roots(Lowering *lowering) {
    for (uint32_t i = 0; i < lowering->hierarchy.module_count; i++) {
        const ModuleEntry *module = &lowering->hierarchy.modules[i];
        bool is_skipped = lowering->form == CIRCUIT_AS_WRITTEN && module_is_portless_root(module);
        if (!module->is_inlined && module->first_block != NO_INDEX && !is_skipped) {
            array_push(lowering->module_jobs, &(LoweringJob){.index = i});
        }
    }
    for (guint i = 0; i < lowering->module_jobs->len; i++) {
        lower_module(lowering, g_array_index(lowering->module_jobs, LoweringJob, i));
    }
}

void lower_design(Circuit *circuit, CircuitForm form, Unread *unread) {
    g_autofree LinkedUnit *units = g_new(LinkedUnit, circuit->file_count);
    for (uint32_t i = 0; i < circuit->file_count; i++) {
        const LoadedFile *file = circuit->files->pdata[i];
        units[i] = (LinkedUnit){.unit = file->unit, .path = file->source.path};
    }
    Linker linker;
    FoldContext constant_folder;
    linker_init(&linker, units, circuit->file_count);
    fold_context_init(&constant_folder, &linker);
    g_autofree uint32_t *symbol_cells = g_new0(uint32_t, linker.symbol_count);
    g_autoptr(GHashTable) members = index_map_new();
    g_autoptr(GHashTable) call_cells = index_map_new();
    g_autoptr(GArray) bindings = ARRAY_NEW(Binding);
    g_autoptr(GArray) module_jobs = ARRAY_NEW(LoweringJob);
    g_autoptr(GArray) call_jobs = ARRAY_NEW(LoweringJob);
    g_autoptr(GArray) instance_symbols = ARRAY_NEW(uint32_t);
    Lowering lowering = {circuit,
                         form,
                         &constant_folder,
                         .symbol_cells = symbol_cells,
                         .members = members,
                         .bindings = bindings,
                         .module_jobs = module_jobs,
                         .instance_symbols = instance_symbols,
                         .call_jobs = call_jobs,
                         .call.index = NO_INDEX,
                         .call_cells = call_cells};
    hierarchy_init(&lowering.hierarchy, &linker, form);
    circuit->module_count = lowering.hierarchy.module_count;
    lower_roots(&lowering);
    linker_report_limits(unread, &linker);
    hierarchy_clear(&lowering.hierarchy);
    fold_context_clear(&constant_folder);
    linker_clear(&linker);
}
