#include "trojan/condition_graph.h"

#include <math.h>

enum { MAX_GUARD_DEPTH = 32 };
// A small constant is an offset or a length regardless of the signal's width: it counts as its
// significant bits plus this margin.
enum { MARGIN_BITS = 2 };
// The same applies to a round constant such as a base address: a run of at least
// MIN_ALIGNMENT_ZEROS trailing zeros is ignored, and it counts as at most BITS_PER_SET_BIT *
// (popcount + 1) bits.
enum { MIN_ALIGNMENT_ZEROS = 12, BITS_PER_SET_BIT = 4 };
// Cap for common idioms: an all-ones test detects saturation, and a masked comparison an address
// range.
enum { MAX_IDIOM_BITS = 8 };
// A signal that is compared with many more constants than this is a decoder input.
enum { DECODER_THRESHOLD = 4 };

typedef struct {
    uint32_t input, condition;
} ConditionEdge;

typedef struct {
    ConditionGraph *graph;
    const Circuit *circuit;
    GArray *edges;
} ConditionGraphBuilder;

static void add_input(ConditionGraphBuilder *builder, uint32_t condition, uint32_t input) {
    array_push(builder->edges, &(ConditionEdge){input, condition});
    condition_graph_get_node(builder->graph, condition)->input_count++;
}

// Makes `condition` the AND (if `is_and`) or the OR of "operand == truth" over its cell's operands.
static void add_operand_inputs(ConditionGraphBuilder *builder, uint32_t condition, bool is_and,
                               bool truth) {
    uint32_t cell = condition / 2;
    bool is_satisfied = false; // a constant operand satisfies it regardless of the others
    FOR_EACH_OPERAND(operand, builder->circuit, cell) {
        const Cell *input = circuit_get_cell(builder->circuit, operand);
        is_satisfied |=
            input->type == CELL_CONSTANT && (!input->is_known || (input->value != 0) == truth);
    }
    if (is_satisfied && !is_and) {
        return;
    }
    FOR_EACH_OPERAND(operand, builder->circuit, cell) {
        if (!circuit_is_constant(builder->circuit, operand)) {
            add_input(builder, condition, condition_get_index(operand, truth));
            condition_graph_get_node(builder->graph, condition)->is_and = is_and;
        }
    }
}

static uint64_t make_state_key(const Circuit *circuit, uint32_t signal, uint32_t constant) {
    const Cell *value = circuit_get_cell(circuit, constant);
    bool by_value = value->is_known && value->value != WIDE_CONSTANT_VALUE;
    return name_combine_hashes(signal, by_value ? (uint64_t)value->value : value->name);
}

uint32_t condition_graph_find_state(const ConditionGraph *graph, uint32_t signal,
                                    uint32_t constant) {
    return index_map_get(graph->extra_conditions, make_state_key(graph->circuit, signal, constant));
}

static uint32_t get_or_add_condition(ConditionGraph *graph, uint64_t key, uint32_t cell) {
    uint32_t condition = index_map_get(graph->extra_conditions, key);
    if (condition == NO_INDEX) {
        condition = array_push(graph->conditions, &(Condition){.cell = cell});
        index_map_set(graph->extra_conditions, key, condition);
    }
    return condition;
}

// Returns whether the state's `drive` is enabled only when the state already has the drive's value.
static bool is_self_transition(const Circuit *circuit, uint32_t drive, uint64_t key) {
    uint32_t guard = circuit_get_operand(circuit, drive, 0);
    for (int depth = 0; depth < MAX_GUARD_DEPTH && guard != UNGUARDED; depth++) {
        uint32_t test = circuit_resolve_wires(circuit, circuit_get_operand(circuit, guard, 1));
        uint32_t subject = 0;
        uint32_t constant = 0;
        if (circuit_match_constant_comparison(&subject, &constant, circuit, test) &&
            make_state_key(circuit, subject, constant) == key) {
            return true;
        }
        guard = circuit_get_operand(circuit, guard, 0);
    }
    return false;
}

static uint32_t get_guard_condition(const Circuit *circuit, uint32_t drive) {
    bool is_reset = circuit_get_cell(circuit, drive)->is_reset;
    return condition_get_index(is_reset ? UNGUARDED : circuit_get_operand(circuit, drive, 0), true);
}

static void add_states_and_steps(ConditionGraphBuilder *builder, uint32_t signal) {
    const Circuit *circuit = builder->circuit;
    const SignalProperties *properties = &builder->graph->properties[signal];
    FOR_EACH_OPERAND(drive, circuit, signal) {
        DriveKind kind = circuit_classify_drive(circuit, drive);
        uint32_t value = circuit_get_operand(circuit, drive, 1);
        if (kind == DRIVE_STEP) {
            add_input(builder, get_or_add_condition(builder->graph, signal, signal),
                      condition_get_index(drive, true));
            add_input(builder, condition_get_index(drive, true),
                      get_guard_condition(circuit, drive));
            FOR_EACH_OPERAND(amount, circuit, circuit_resolve_wires(circuit, value)) {
                if (circuit_get_cell(circuit, amount)->width == 1) {
                    add_input(builder, condition_get_index(drive, true),
                              condition_get_index(amount, true));
                }
            }
        } else if (properties->is_state && kind != DRIVE_HOLD) {
            uint64_t key = make_state_key(circuit, signal, value);
            const Cell *constant = circuit_get_cell(circuit, value);
            bool is_initial_state =
                !properties->has_reset && constant->is_known && constant->value == 0;
            if (is_initial_state || !is_self_transition(circuit, drive, key)) {
                add_input(builder, get_or_add_condition(builder->graph, key, signal),
                          is_initial_state ? condition_get_index(UNGUARDED, true)
                                           : get_guard_condition(circuit, drive));
            }
        }
    }
}

// A signal has the value `truth` if one of its drives is enabled and assigns that value.
static void add_drive_inputs(ConditionGraphBuilder *builder, uint32_t signal, bool truth) {
    const Circuit *circuit = builder->circuit;
    const Cell *cell = circuit_get_cell(circuit, signal);
    const SignalProperties *properties = &builder->graph->properties[signal];
    uint32_t condition = condition_get_index(signal, truth);
    bool is_bit = cell->width <= 1;
    bool is_initial_value =
        !truth && cell->is_registered && !properties->has_reset && !properties->is_state;
    if (cell->is_external || properties->is_counter || (!truth && !is_bit) || is_initial_value) {
        return;
    }
    condition_graph_get_node(builder->graph, condition)->is_common =
        !is_bit && !properties->is_state;
    FOR_EACH_OPERAND(drive, circuit, signal) {
        uint32_t value = circuit_get_operand(circuit, drive, 1);
        const Cell *assigned = circuit_get_cell(circuit, value);
        if (value != signal && !(assigned->is_known && (assigned->value != 0) != truth)) {
            add_input(builder, condition_get_index(drive, truth),
                      get_guard_condition(circuit, drive));
            add_input(builder, condition_get_index(drive, truth),
                      condition_get_index(value, truth));
            add_input(builder, condition, condition_get_index(drive, truth));
            condition_graph_get_node(builder->graph, condition)->is_and = false;
        }
    }
}

static int count_significant_bits(const Cell *constant) {
    return constant->value < 0 ? MAX_CONDITION_BITS : (int)g_bit_storage((gulong)constant->value);
}

static int estimate_entropy_bits(const Cell *constant) {
    int ones = __builtin_popcountll((uint64_t)constant->value);
    int zeros = ones ? __builtin_ctzll((uint64_t)constant->value) : 0;
    int significant_bits =
        count_significant_bits(constant) - (zeros >= MIN_ALIGNMENT_ZEROS ? zeros : 0);
    return constant->value < 0 ? MAX_IDIOM_BITS
                               : MIN(significant_bits + MARGIN_BITS, BITS_PER_SET_BIT * (ones + 1));
}

static int get_comparison_width(const Cell *subject, const Cell *constant) {
    uint32_t width = subject->width ? subject->width : constant->width;
    return (int)MIN(width, MAX_CONDITION_BITS);
}

// Makes `condition` require 2^bits steps of `counter`.
static void add_counter_wait(ConditionGraphBuilder *builder, uint32_t condition, uint32_t counter,
                             int bits) {
    Condition *waiting = condition_graph_get_node(builder->graph, condition);
    waiting->counter = index_map_get(builder->graph->extra_conditions, counter);
    const SignalProperties *properties = &builder->graph->properties[counter];
    bool can_skip_steps = properties->data_drive_count > 0 || properties->is_up_down_counter;
    waiting->wait_bits = can_skip_steps ? 1 : CLAMP(bits, 1, MAX_CONDITION_BITS);
    add_input(builder, condition, waiting->counter);
}

// If `limit` is not a constant, the delay is programmable and is not considered rare.
static void add_counter_comparison(ConditionGraphBuilder *builder, uint32_t cell, uint32_t side) {
    const Circuit *circuit = builder->circuit;
    uint32_t counter = circuit_strip_selects(circuit, circuit_get_operand(circuit, cell, side));
    const Cell *limit = circuit_get_cell(circuit, circuit_get_operand(circuit, cell, !side));
    const SignalProperties *properties = &builder->graph->properties[counter];
    bool is_equal = circuit_get_cell(circuit, cell)->type == OPERATOR_EQUAL;
    bool truth = is_equal || (side == 0) != properties->counts_down;
    int bits = limit->is_known ? count_significant_bits(limit) : 1;
    if (properties->counts_down && limit->is_known &&
        limit->value <= properties->max_loaded_value) {
        bits = (int)g_bit_storage((gulong)(properties->max_loaded_value - MAX(limit->value, 0)));
    } else if (is_equal && limit->is_known && limit->value == 0) {
        return; // the counter's initial value
    }
    bits = MIN(bits, get_comparison_width(circuit_get_cell(circuit, counter), limit));
    add_counter_wait(builder, condition_get_index(cell, truth), counter, bits);
}

static void set_measures(Condition *condition, int width, int irregular_bits, bool is_data,
                         bool is_isolated) {
    condition->measures[MATCH_WIDTH] = width;
    condition->measures[MATCH_IRREGULAR] = MIN(condition->match_bits, irregular_bits);
    condition->measures[MATCH_DATA] = is_data ? condition->match_bits : 0;
    condition->measures[MATCH_ISOLATED] = is_isolated ? condition->match_bits : 0;
}

static int count_irregular_bits(const Cell *constant) {
    uint64_t value = constant->value;
    return value == WIDE_CONSTANT_VALUE ? MAX_CONDITION_BITS
                                        : 2 * __builtin_popcountll((value ^ value >> 1) << 1);
}

static void add_data_comparison(ConditionGraphBuilder *builder, uint32_t cell, uint32_t subject,
                                const Cell *constant) {
    const Cell *compared = circuit_get_cell(builder->circuit, subject);
    const DecoderInput *input = condition_graph_find_decoder_input(builder->graph, cell);
    Condition *equal = condition_graph_get_node(builder->graph, condition_get_index(cell, true));
    int width = get_comparison_width(compared, constant);
    // A constant that cannot be evaluated may still be a password, unless it is a label.
    bool is_opaque = !constant->is_known;
    if (compared->type == CELL_CONSTANT ||
        (is_opaque &&
         (constant->is_enum || constant->is_undeclared || width < 2 * MAX_IDIOM_BITS))) {
        return;
    }
    int bits = MIN(width, is_opaque ? MAX_IDIOM_BITS : estimate_entropy_bits(constant));
    if (compared->type == OPERATOR_AND) {
        bits = MIN(bits, MAX_IDIOM_BITS);
    }
    int discount = (int)(3 * log2f(MAX(1, input->constant_count / DECODER_THRESHOLD)));
    equal->match_bits = MAX(0, bits - discount);
    bool is_data = builder->graph->exposures[input->source] != MIXING_NO_PATH;
    set_measures(equal,
                 discount || (!is_opaque && constant->value == 0) ? equal->match_bits : width,
                 count_irregular_bits(constant), is_data, !input->has_neighbor && discount == 0);
    if (!is_opaque) {
        add_input(builder, condition_get_index(cell, constant->value != 0),
                  condition_get_index(subject, true));
    }
}

// `data >= K` requires the leading ones of K.
static void add_threshold_comparison(ConditionGraphBuilder *builder, uint32_t cell,
                                     uint32_t subject, const Cell *constant) {
    int width = (int)MIN(circuit_get_cell(builder->circuit, subject)->width, 32);
    if (width < MAX_IDIOM_BITS || !constant->is_known ||
        count_significant_bits(constant) != width) {
        return;
    }
    bool truth =
        circuit_is_constant(builder->circuit, circuit_get_operand(builder->circuit, cell, 1));
    Condition *above = condition_graph_get_node(builder->graph, condition_get_index(cell, truth));
    above->match_bits = __builtin_clzll(~((uint64_t)constant->value << (64 - width)));
    set_measures(above, above->match_bits, 2,
                 builder->graph->exposures[circuit_strip_selects(builder->circuit, subject)] !=
                     MIXING_NO_PATH,
                 true);
}

static void add_comparison(ConditionGraphBuilder *builder, uint32_t cell) {
    const Circuit *circuit = builder->circuit;
    const SignalProperties *properties = builder->graph->properties;
    for (uint32_t side = 0; side < 2; side++) {
        if (properties[circuit_strip_selects(circuit, circuit_get_operand(circuit, cell, side))]
                .is_counter) {
            add_counter_comparison(builder, cell, side);
            return;
        }
    }
    uint32_t subject = 0;
    uint32_t constant = 0;
    if (!circuit_match_constant_comparison(&subject, &constant, circuit, cell)) {
        return;
    }
    if (circuit_get_cell(circuit, cell)->type != OPERATOR_EQUAL) {
        add_threshold_comparison(builder, cell, subject, circuit_get_cell(circuit, constant));
    } else if (!properties[subject].is_state) {
        add_data_comparison(builder, cell, subject, circuit_get_cell(circuit, constant));
    } else if (condition_graph_find_state(builder->graph, subject, constant) != NO_INDEX) {
        add_input(builder, condition_get_index(cell, true),
                  condition_graph_find_state(builder->graph, subject, constant));
    }
}

// `cell` is a bit select or an AND reduction.
static void add_bit_test(ConditionGraphBuilder *builder, uint32_t cell) {
    const Circuit *circuit = builder->circuit;
    const Cell *test = circuit_get_cell(circuit, cell);
    uint32_t vector = circuit_get_operand(circuit, cell, 0);
    const Cell *index =
        circuit_get_cell(circuit, circuit_get_operand(circuit, cell, test->operands.count - 1));
    bool is_reduction = test->type == OPERATOR_REDUCE_AND;
    int width = (int)MIN(circuit_get_cell(circuit, vector)->width, MAX_CONDITION_BITS);
    const SignalProperties *properties = &builder->graph->properties[vector];
    if (properties->is_counter && (is_reduction || index->is_known)) {
        int bits = is_reduction ? width : (int)CLAMP(index->value, 0, MAX_CONDITION_BITS);
        add_counter_wait(builder, condition_get_index(cell, true), vector, bits);
        return;
    }
    add_input(builder, condition_get_index(cell, true), condition_get_index(vector, true));
    bool is_decoded = circuit_get_cell(circuit, vector)->users.count >
                      DECODER_THRESHOLD * (uint32_t)MAX(width, MAX_IDIOM_BITS);
    if (is_reduction || (index->is_known && test->width == 1 && !is_decoded)) {
        for (int truth = is_reduction; truth < 2; truth++) {
            Condition *condition =
                condition_graph_get_node(builder->graph, condition_get_index(cell, truth));
            condition->match_bits = is_reduction ? MIN(width, MAX_IDIOM_BITS) : 1;
            set_measures(condition, is_reduction ? width : 1, 2,
                         builder->graph->exposures[vector] != MIXING_NO_PATH, true);
        }
    }
}

static void add_cell_conditions(ConditionGraphBuilder *builder, uint32_t cell) {
    uint32_t true_condition = condition_get_index(cell, true);
    uint32_t false_condition = condition_get_index(cell, false);
    uint8_t type = circuit_get_cell(builder->circuit, cell)->type;
    switch (type) {
    case CELL_SIGNAL:
        add_drive_inputs(builder, cell, true);
        add_drive_inputs(builder, cell, false);
        break;
    case OPERATOR_LOGICAL_NOT:
        add_operand_inputs(builder, true_condition, true, false);
        add_operand_inputs(builder, false_condition, true, true);
        break;
    case OPERATOR_LOGICAL_AND:
    case OPERATOR_LOGICAL_OR:
    case OPERATOR_REDUCE_OR:
    case OPERATOR_REPLICATION:
        add_operand_inputs(builder, true_condition, type != OPERATOR_LOGICAL_OR, true);
        add_operand_inputs(builder, false_condition, type == OPERATOR_LOGICAL_OR, false);
        break;
    case CELL_GUARD:
    case OPERATOR_AND:
    case OPERATOR_RANGE_SELECT:
        add_operand_inputs(builder, true_condition, true, true);
        break;
    case OPERATOR_OR:
    case OPERATOR_XOR:
    case OPERATOR_CONCATENATION:
        add_operand_inputs(builder, true_condition, false, true);
        break;
    case OPERATOR_EQUAL:
    case OPERATOR_GREATER_EQUAL:
        add_comparison(builder, cell);
        break;
    case OPERATOR_BIT_SELECT:
    case OPERATOR_REDUCE_AND:
        add_bit_test(builder, cell);
        break;
    default: // not modeled, so either value is reachable
        break;
    }
}

static void index_consumers(ConditionGraph *graph, const GArray *edges) {
    for (guint i = 0; i < edges->len; i++) {
        condition_graph_get_node(graph, g_array_index(edges, ConditionEdge, i).input)
            ->consumers.first++;
    }
    uint32_t end = 0;
    for (guint i = 0; i < graph->conditions->len; i++) {
        Span *consumers = &condition_graph_get_node(graph, i)->consumers;
        end += consumers->first;
        consumers->first = end - consumers->first;
    }
    g_array_set_size(graph->consumers, end);
    for (guint i = 0; i < edges->len; i++) {
        ConditionEdge edge = g_array_index(edges, ConditionEdge, i);
        Span *consumers = &condition_graph_get_node(graph, edge.input)->consumers;
        g_array_index(graph->consumers, uint32_t, consumers->first + consumers->count++) =
            edge.condition;
    }
}

ConditionGraph *condition_graph_new(const Circuit *circuit) {
    uint32_t cell_count = circuit->cells->len;
    ConditionGraph *graph = g_new(ConditionGraph, 1);
    *graph = (ConditionGraph){circuit,
                              signal_properties_compute_all(circuit),
                              g_array_set_size(ARRAY_NEW(Condition), 2 * cell_count),
                              ARRAY_NEW(uint32_t),
                              index_map_new(),
                              decoders_find_inputs(circuit),
                              data_flow_compute_exposures(circuit)};
    for (uint32_t i = 0; i < 2 * cell_count; i++) {
        *condition_graph_get_node(graph, i) = (Condition){.cell = i / 2, .is_and = true};
    }
    g_autoptr(GArray) edges = ARRAY_NEW(ConditionEdge);
    ConditionGraphBuilder builder = {graph, circuit, edges};
    for (uint32_t i = 0; i < cell_count; i++) {
        if (graph->properties[i].is_state || graph->properties[i].is_counter) {
            add_states_and_steps(&builder, i);
        }
    }
    for (uint32_t i = 0; i < cell_count; i++) {
        if (!circuit_get_cell(circuit, i)->is_merged) {
            add_cell_conditions(&builder, i);
        }
    }
    index_consumers(graph, edges);
    return graph;
}

void condition_graph_free(ConditionGraph *graph) {
    g_free(graph->properties);
    g_array_unref(graph->conditions);
    g_array_unref(graph->consumers);
    g_hash_table_unref(graph->extra_conditions);
    g_hash_table_unref(graph->decoder_inputs);
    g_free(graph->exposures);
    g_free(graph);
}
