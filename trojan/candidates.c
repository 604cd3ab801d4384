#include "trojan/candidate_context.h"

enum { MIN_TRIGGER_BITS = 2, MIN_COPIES = 4, MIN_BUS_WIDTH = 16, MAX_BUS_SLICES = 4 };
enum { MAX_TIMER_COMPARISONS = 3 }; // a counter with more is a sequencer, not a timer

// Returns a flag per condition, set for the comparisons and counters without which the design loses
// a function.
static bool *find_required_conditions(const ConditionGraph *graph, StuckAtAnalysis *analysis) {
    bool *is_required = g_new0(bool, graph->conditions->len);
    for (uint32_t i = graph->conditions->len;
         i-- > 0;) { // a step condition follows those that wait on it
        const Condition *condition = condition_graph_get_node(graph, i);
        bool is_step =
            i >= 2 * graph->circuit->cells->len && graph->properties[condition->cell].is_counter;
        if (condition->counter) {
            is_required[i] = is_required[condition->counter];
        } else if (is_step &&
                   graph->properties[condition->cell].comparison_count > MAX_TIMER_COMPARISONS) {
            is_required[i] = true;
        } else if (is_step || condition->match_bits > 0) {
            is_required[i] = stuck_at_compute_impact(analysis, i).loss_count > 0;
        }
    }
    return is_required;
}

static bool is_trigger_candidate(const ConditionGraph *graph, uint32_t condition, Rarity rarity) {
    uint32_t index = condition_graph_get_node(graph, condition)->cell;
    const Cell *cell = circuit_get_cell(graph->circuit, index);
    const SignalProperties *properties = &graph->properties[index];
    bool is_cell_condition = condition < 2 * graph->circuit->cells->len;
    if (cell->type == CELL_DRIVE || cell->type == OPERATOR_LOGICAL_NOT || properties->is_counter) {
        return false;
    }
    return rarity.match_bits + rarity.wait_bits >= MIN_TRIGGER_BITS ||
           (is_cell_condition && properties->is_sticky &&
            properties->sticky_value == condition % 2);
}

static Rarity *compute_new_rarities(const ConditionGraph *graph, const bool *is_new) {
    g_autofree bool *is_old = g_new(bool, graph->conditions->len);
    for (uint32_t i = 0; i < graph->conditions->len; i++) {
        is_old[i] = !is_new[condition_graph_get_node(graph, i)->cell];
    }
    return rarity_compute_all(graph, is_old);
}

static void add_triggers(GArray *candidates, const ConditionGraph *graph, const bool *is_new) {
    g_autofree Rarity *new_rarities = is_new ? compute_new_rarities(graph, is_new) : NULL;
    g_autoptr(StuckAtAnalysis) analysis = stuck_at_analysis_new(graph);
    g_autofree bool *is_required = find_required_conditions(graph, analysis);
    g_autofree Rarity *rarities = rarity_compute_all(graph, NULL);
    g_autofree Rarity *nonessential = rarity_compute_all(graph, is_required);
    for (uint32_t i = 0; i < graph->conditions->len; i++) {
        if (is_trigger_candidate(graph, i, rarities[i])) {
            uint32_t origin = nonessential[i].origin ? nonessential[i].origin : rarities[i].origin;
            TrojanCandidate candidate = {
                CANDIDATE_TRIGGER,
                condition_graph_get_node(graph, i)->cell,
                condition_graph_get_node(graph, origin)->cell,
                rarities[i],
                nonessential[i],
                condition_graph_get_node(graph, rarities[i].origin)->match_bits,
                .impact = stuck_at_compute_impact(analysis, i),
                .change.new_rarity = new_rarities ? new_rarities[i] : (Rarity){0}};
            array_push(candidates, &candidate);
        }
    }
}

static void add_sinks(GArray *candidates, const ConditionGraph *graph) {
    const Circuit *circuit = graph->circuit;
    g_autofree bool *has_live_drive = g_new0(bool, circuit->module_count);
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        if (circuit_get_cell(circuit, i)->type == CELL_DRIVE) {
            has_live_drive[circuit_get_block(circuit, i)->module] |=
                circuit_get_cell(circuit, i)->is_live;
        }
    }
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        const Cell *cell = circuit_get_cell(circuit, i);
        bool varies = graph->properties[i].data_drive_count > 0 || graph->properties[i].is_counter;
        if (cell->type == CELL_SIGNAL && cell->is_registered && !cell->is_live && varies &&
            !cell->is_split && !circuit_get_block(circuit, i)->is_in_portless_root) {
            uint32_t drive = circuit_get_operand(circuit, i, cell->operands.count - 1);
            array_push(
                candidates,
                &(TrojanCandidate){CANDIDATE_SINK, drive, .bit_count = MAX(cell->width, 1),
                                   .module_is_sink =
                                       !has_live_drive[circuit_get_block(circuit, drive)->module]});
        }
    }
}

// Returns the signal whose bits `cell` passes through unchanged, or NONE.
static uint32_t find_passthrough_source(const Circuit *circuit, uint32_t cell) {
    if (circuit_get_cell(circuit, cell)->type != OPERATOR_CONCATENATION) {
        uint32_t base = circuit_strip_selects(circuit, cell);
        return base != cell && circuit_get_cell(circuit, base)->type == CELL_SIGNAL ? base
                                                                                    : NO_INDEX;
    }
    uint32_t base = circuit_strip_selects(circuit, circuit_get_operand(circuit, cell, 0));
    FOR_EACH_OPERAND(slice, circuit, cell) {
        base = circuit_strip_selects(circuit, slice) == base ? base : NO_INDEX;
    }
    return base;
}

// `vector` is a concatenation or a signal with partial drives.
static void add_splice(GArray *candidates, const Circuit *circuit, uint32_t vector) {
    bool is_signal = circuit_get_cell(circuit, vector)->type == CELL_SIGNAL;
    uint32_t bus = NO_INDEX;
    uint32_t altered = NO_INDEX;
    FOR_EACH_OPERAND(operand, circuit, vector) {
        uint32_t slice = is_signal ? circuit_get_operand(circuit, operand, 1) : operand;
        uint32_t base = find_passthrough_source(circuit, slice);
        if (is_signal && !circuit_get_cell(circuit, operand)->is_partial) {
            return;
        }
        if (base == NO_INDEX && altered == NO_INDEX) {
            altered = circuit_resolve_wires(circuit, slice);
        } else if (base == NO_INDEX || (bus != NO_INDEX && base != bus)) {
            return;
        } else {
            bus = base;
        }
    }
    if (bus == NO_INDEX || altered == NO_INDEX || bus == vector ||
        circuit_get_cell(circuit, altered)->type != OPERATOR_XOR ||
        circuit_get_cell(circuit, altered)->width != 1 ||
        circuit_get_cell(circuit, bus)->width < MIN_BUS_WIDTH) {
        return;
    }
    int bus_bit_count = 0;
    int other_input_count = 0; // another bus bit or a further XOR would indicate parity or feedback
    FOR_EACH_OPERAND(operand, circuit, altered) {
        const Cell *cell = circuit_get_cell(circuit, operand);
        bus_bit_count += circuit_strip_selects(circuit, operand) == bus;
        other_input_count += circuit_strip_selects(circuit, operand) != bus &&
                             cell->type != OPERATOR_XOR && cell->type != CELL_CONSTANT;
    }
    if (bus_bit_count == 1 && other_input_count == 1) {
        array_push(candidates,
                   &(TrojanCandidate){CANDIDATE_SPLICE, altered,
                                      .bit_count = circuit_get_cell(circuit, bus)->width});
    }
}

static void add_replicated_xor(GArray *candidates, const Circuit *circuit, uint32_t cell) {
    uint32_t first = NO_INDEX;
    uint32_t copy_count = 0;
    FOR_EACH_USER(user, circuit, cell) {
        const Cell *drive = circuit_get_cell(circuit, user);
        if (drive->type == CELL_DRIVE && drive->is_partial && drive->is_registered) {
            first = first == NO_INDEX ? user : first;
            copy_count +=
                drive->target == circuit_get_cell(circuit, first)->target &&
                circuit_get_operand(circuit, user, 0) == circuit_get_operand(circuit, first, 0);
        }
    }
    if (copy_count >= MIN_COPIES) {
        array_push(candidates,
                   &(TrojanCandidate){CANDIDATE_REPLICATED_XOR, first, .bit_count = copy_count});
    }
}

int candidate_list_cells(uint32_t *cells, const TrojanCandidate *candidate) {
    int count = 0;
    cells[count++] = candidate_get_origin(candidate);
    cells[count++] = candidate->cell;
    for (uint32_t i = 0; i < candidate->impact.payload_count; i++) {
        cells[count++] = candidate->impact.payloads[i].cell;
    }
    return count;
}

GArray *trojan_find_candidates(const Circuit *circuit) {
    return trojan_find_candidates_in_change(circuit, NULL);
}

GArray *trojan_find_candidates_in_change(const Circuit *circuit, const bool *is_new) {
    GArray *candidates = ARRAY_NEW(TrojanCandidate);
    g_autoptr(ConditionGraph) graph = condition_graph_new(circuit);
    add_triggers(candidates, graph, is_new);
    add_sinks(candidates, graph);
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        const Cell *cell = circuit_get_cell(circuit, i);
        bool has_slices = cell->type == CELL_SIGNAL || cell->type == OPERATOR_CONCATENATION;
        if (has_slices && cell->operands.count <= MAX_BUS_SLICES) {
            add_splice(candidates, circuit, i);
        } else if (cell->type == OPERATOR_XOR) {
            add_replicated_xor(candidates, circuit, i);
        }
    }
    candidates_add_contexts(candidates, graph);
    return candidates;
}
