#include "trojan/stuck_at.h"

enum { MAX_STEPS = 2000, STEP_OVERFLOW_LOSS_COUNT = 16 };
enum { MAX_TRACED_OPERANDS = 6, MAX_DRIVES = 24, MAX_GUARD_DEPTH = 32, MAX_ALTERATION_DEPTH = 3 };

// A count is valid only if `stamp` equals the analysis's current stamp, so nothing is cleared
// between runs.
typedef struct {
    uint32_t stamp, count;
} StampedCount;

struct StuckAtAnalysis {
    const ConditionGraph *graph;
    const Circuit *circuit;
    uint32_t stamp;
    StampedCount *dead_inputs;      // per condition: inputs that are stuck at false
    StampedCount *dead_data_drives; // per signal: data drives that are disabled
    uint32_t *payload_stamps;       // per cell: stamp of its last recorded payload
    GArray *dead_conditions, *dead_drives;
    size_t step_count;
    FanoutImpact impact;
};

StuckAtAnalysis *stuck_at_analysis_new(const ConditionGraph *graph) {
    uint32_t cell_count = graph->circuit->cells->len;
    StuckAtAnalysis *analysis = g_new(StuckAtAnalysis, 1);
    *analysis = (StuckAtAnalysis){graph,
                                  graph->circuit,
                                  .dead_inputs = g_new0(StampedCount, graph->conditions->len),
                                  .dead_data_drives = g_new0(StampedCount, cell_count),
                                  .payload_stamps = g_new0(uint32_t, cell_count),
                                  .dead_conditions = ARRAY_NEW(uint32_t),
                                  .dead_drives = ARRAY_NEW(uint32_t)};
    return analysis;
}

void stuck_at_analysis_free(StuckAtAnalysis *analysis) {
    g_free(analysis->dead_inputs);
    g_free(analysis->dead_data_drives);
    g_free(analysis->payload_stamps);
    g_array_unref(analysis->dead_conditions);
    g_array_unref(analysis->dead_drives);
    g_free(analysis);
}

static uint32_t *get_count(const StuckAtAnalysis *analysis, StampedCount *entry) {
    *entry = entry->stamp == analysis->stamp ? *entry : (StampedCount){analysis->stamp, 0};
    return &entry->count;
}

static bool is_dead(const StuckAtAnalysis *analysis, uint32_t condition) {
    return *get_count(analysis, &analysis->dead_inputs[condition]) == NO_INDEX;
}

static bool is_stuck(const StuckAtAnalysis *analysis, uint32_t cell) {
    return is_dead(analysis, condition_get_index(cell, true)) ||
           is_dead(analysis, condition_get_index(cell, false));
}

static void mark_dead(StuckAtAnalysis *analysis, uint32_t condition) {
    *get_count(analysis, &analysis->dead_inputs[condition]) = NO_INDEX;
    array_push(analysis->dead_conditions, &condition);
}

// Returns false if it exceeds MAX_STEPS.
static bool propagate_dead_conditions(StuckAtAnalysis *analysis) {
    const ConditionGraph *graph = analysis->graph;
    for (guint i = 0; i < analysis->dead_conditions->len; i++) {
        const Condition *condition =
            condition_graph_get_node(graph, g_array_index(analysis->dead_conditions, uint32_t, i));
        analysis->step_count += condition->consumers.count +
                                circuit_get_cell(analysis->circuit, condition->cell)->users.count;
        if (analysis->step_count > MAX_STEPS) {
            return false;
        }
        FOR_EACH_IN_SPAN(index, graph->consumers, condition->consumers) {
            const Condition *consumer = condition_graph_get_node(graph, index);
            uint32_t *count = get_count(analysis, &analysis->dead_inputs[index]);
            if (*count == NO_INDEX) {
                continue;
            }
            if (consumer->is_and || ++*count == consumer->input_count) {
                mark_dead(analysis, index);
            }
        }
    }
    return true;
}

static PayloadEffect classify_effect(const Circuit *circuit, PayloadKind kind, uint32_t cell,
                                     uint32_t target) {
    uint8_t type = circuit_get_cell(circuit, cell)->type;
    if (kind == PAYLOAD_ALTERS || kind == PAYLOAD_FLIPS) {
        return EFFECT_ALTERS;
    }
    if (kind == PAYLOAD_GATES) {
        return type == CELL_GUARD            ? EFFECT_BLOCKS
               : type == OPERATOR_LOGICAL_OR ? EFFECT_SETS_BIT
                                             : EFFECT_CLEARS_BIT;
    }
    bool is_bit = target && circuit_get_cell(circuit, target)->width == 1;
    if (is_bit && (kind == PAYLOAD_FORCES || kind == PAYLOAD_STEERS)) {
        const Cell *value = circuit_get_cell(circuit, circuit_get_operand(circuit, cell, 1));
        return value->is_known && value->value == 0 ? EFFECT_CLEARS_BIT : EFFECT_SETS_BIT;
    }
    return kind == PAYLOAD_FORCES || kind == PAYLOAD_REPLACES ? EFFECT_OVERRIDES : EFFECT_OTHER;
}

// Records at most one payload per signal or gate, keeping the list sorted by kind.
static void add_payload(StuckAtAnalysis *analysis, PayloadKind kind, uint32_t cell,
                        uint32_t target) {
    uint32_t *stamp = &analysis->payload_stamps[target ? target : cell];
    if (*stamp == analysis->stamp) {
        return;
    }
    *stamp = analysis->stamp;
    FanoutImpact *impact = &analysis->impact;
    impact->kind_counts[kind]++;
    impact->effect_counts[classify_effect(analysis->circuit, kind, cell, target)]++;
    uint32_t index = impact->payload_count;
    for (; index > 0 && impact->payloads[index - 1].kind > kind; index--) {
        if (index < MAX_LISTED_PAYLOADS) {
            impact->payloads[index] = impact->payloads[index - 1];
        }
    }
    if (index < MAX_LISTED_PAYLOADS) {
        impact->payloads[index] = (Payload){cell, target, kind};
    }
    impact->payload_count = MIN(impact->payload_count + 1, MAX_LISTED_PAYLOADS);
}

static bool is_derived_from(const Circuit *circuit, uint32_t value, uint32_t source, int depth) {
    const Cell *cell = circuit_get_cell(circuit, value);
    if (value == source || depth == 0 || cell->operands.count > MAX_TRACED_OPERANDS ||
        cell->type == CELL_SIGNAL) {
        return value == source;
    }
    FOR_EACH_OPERAND(operand, circuit, value) {
        if (is_derived_from(circuit, operand, source, depth - 1)) {
            return true;
        }
    }
    return false;
}

// Returns the case expression if `guard` is a case item or default, otherwise NONE.
static uint32_t get_case_subject(const Circuit *circuit, uint32_t guard) {
    uint32_t test = circuit_get_operand(circuit, guard, 1);
    if (circuit_get_cell(circuit, test)->type == OPERATOR_LOGICAL_OR) {
        test = circuit_get_operand(circuit, test, 0);
    }
    uint8_t type = circuit_get_cell(circuit, test)->type;
    bool is_case = type == OPERATOR_EQUAL || type == OPERATOR_OTHER;
    return is_case ? circuit_get_operand(circuit, test, 0) : NO_INDEX;
}

// Returns whether `drive` has priority over `default_drive`: it is an `if` with `default_drive` in
// its `else`, or a later statement. The items of a case have equal priority.
static bool has_priority(const StuckAtAnalysis *analysis, uint32_t drive, uint32_t default_drive) {
    const Circuit *circuit = analysis->circuit;
    uint32_t guards[] = {circuit_get_operand(circuit, drive, 0),
                         circuit_get_operand(circuit, default_drive, 0)};
    uint32_t forks[] = {
        NO_INDEX,
        NO_INDEX}; // where the guard chains diverge; a guard's index exceeds its ancestors'
    for (int depth = 0; depth < MAX_GUARD_DEPTH && guards[0] != guards[1]; depth++) {
        int side = guards[1] > guards[0];
        forks[side] = guards[side];
        guards[side] = circuit_get_operand(circuit, guards[side], 0);
    }
    if (guards[0] != guards[1] || forks[0] == NO_INDEX || forks[1] == NO_INDEX) {
        return guards[0] == guards[1] && forks[0] != NO_INDEX;
    }
    bool same_polarity = true;
    if (circuit_strip_negations(&same_polarity, circuit,
                                circuit_get_operand(circuit, forks[0], 1)) ==
        circuit_strip_negations(&same_polarity, circuit,
                                circuit_get_operand(circuit, forks[1], 1))) {
        return !same_polarity && is_dead(analysis, condition_get_index(forks[0], true));
    }
    uint32_t default_test = circuit_get_operand(circuit, forks[1], 1);
    if (circuit_get_cell(circuit, default_test)->type == OPERATOR_OTHER &&
        circuit_get_cell(circuit, circuit_get_cell(circuit, drive)->target)->operands.count == 2) {
        return true; // a case with one item and a default
    }
    uint32_t subject = get_case_subject(circuit, forks[0]);
    return drive > default_drive &&
           (subject == NO_INDEX || subject != get_case_subject(circuit, forks[1]));
}

// Classifies a disabled `drive` whose target still receives data from other drives.
static PayloadKind classify_override(const StuckAtAnalysis *analysis, uint32_t drive) {
    const Circuit *circuit = analysis->circuit;
    uint32_t target = circuit_get_cell(circuit, drive)->target;
    uint32_t value = circuit_resolve_wires(circuit, circuit_get_operand(circuit, drive, 1));
    PayloadKind kind = PAYLOAD_SELECTS;
    if (circuit_get_cell(circuit, target)->operands.count > MAX_DRIVES) {
        return kind;
    }
    FOR_EACH_OPERAND(other, circuit, target) {
        uint32_t default_value = circuit_get_operand(circuit, other, 1);
        bool is_data_drive = circuit_classify_drive(circuit, other) == DRIVE_DATA ||
                             circuit_get_cell(circuit, other)->is_register_load;
        if (!is_data_drive ||
            is_dead(analysis, condition_get_index(circuit_get_operand(circuit, other, 0), true)) ||
            !has_priority(analysis, drive, other)) {
            continue;
        }
        if (circuit_is_constant(circuit, value)) {
            return PAYLOAD_FORCES;
        }
        if (default_value != value &&
            is_derived_from(circuit, value, default_value, MAX_ALTERATION_DEPTH)) {
            return PAYLOAD_ALTERS;
        }
        kind = PAYLOAD_REPLACES;
    }
    return kind;
}

static void analyze_disabled_drive(StuckAtAnalysis *analysis, uint32_t drive) {
    const Circuit *circuit = analysis->circuit;
    uint32_t target = circuit_get_cell(circuit, drive)->target;
    const Cell *signal = circuit_get_cell(circuit, target);
    const SignalProperties *properties = &analysis->graph->properties[target];
    DriveKind kind = circuit_classify_drive(circuit, drive);
    if (!signal->is_live) {
        if (signal->is_registered && !signal->is_split) {
            add_payload(analysis, PAYLOAD_IDLES, drive, target);
        }
    } else if (circuit_get_cell(circuit, drive)->is_register_load) {
        analysis->impact.loss_count++;
    } else if (properties->is_counter) {
        analysis->impact.reloads_counter |= kind == DRIVE_CONSTANT;
        analysis->impact.reloaded_counter =
            kind == DRIVE_CONSTANT ? target : analysis->impact.reloaded_counter;
    } else if (properties->data_drive_count >
               *get_count(analysis, &analysis->dead_data_drives[target])) {
        PayloadKind payload = classify_override(analysis, drive);
        add_payload(analysis, payload, drive, target);
        analysis->impact.overrides_output |= signal->is_observable && payload != PAYLOAD_SELECTS;
    } else if (kind == DRIVE_DATA) {
        analysis->impact.loss_count +=
            !is_stuck(analysis, target); // a constant target is counted at its users
        add_payload(analysis, PAYLOAD_EXPOSES, drive, target);
    } else if (kind == DRIVE_CONSTANT && properties->is_state && !is_stuck(analysis, target)) {
        uint32_t state = condition_graph_find_state(analysis->graph, target,
                                                    circuit_get_operand(circuit, drive, 1));
        if (state != NO_INDEX && !is_dead(analysis, state)) {
            add_payload(analysis, PAYLOAD_STEERS, drive, target);
        }
    }
}

static void visit_drive_user(StuckAtAnalysis *analysis, uint32_t drive, uint32_t constant_cell) {
    const Circuit *circuit = analysis->circuit;
    const Cell *cell = circuit_get_cell(circuit, drive);
    if (circuit_get_operand(circuit, drive, 0) == constant_cell) {
        array_push(analysis->dead_drives, &drive);
        *get_count(analysis, &analysis->dead_data_drives[cell->target]) +=
            circuit_classify_drive(circuit, drive) == DRIVE_DATA;
    } else if (cell->is_live && !is_stuck(analysis, cell->target) &&
               !is_dead(analysis,
                        condition_get_index(circuit_get_operand(circuit, drive, 0), true))) {
        if (circuit_get_cell(circuit, cell->target)->width == 1) {
            add_payload(analysis, PAYLOAD_STEERS, drive, cell->target);
        } else {
            analysis->impact.loss_count++;
        }
    }
}

// `user` is not constant, but reads a cell that can no longer have the value `truth`.
static void analyze_operator_user(StuckAtAnalysis *analysis, uint32_t user, bool truth) {
    switch (circuit_get_cell(analysis->circuit, user)->type) {
    case CELL_GUARD:
        if (!truth) {
            add_payload(analysis, PAYLOAD_GATES, user, 0);
        }
        break;
    case OPERATOR_LOGICAL_AND:
    case OPERATOR_LOGICAL_OR:
    case OPERATOR_NOT:
        add_payload(analysis, PAYLOAD_GATES, user, 0);
        break;
    case OPERATOR_AND:
    case OPERATOR_OR: // multi-bit
        add_payload(analysis,
                    circuit_get_cell(analysis->circuit, user)->is_one_hot_select ? PAYLOAD_SELECTS
                                                                                 : PAYLOAD_REPLACES,
                    user, 0);
        break;
    case OPERATOR_XOR:
    case OPERATOR_ADD:
    case OPERATOR_SUBTRACT:
        add_payload(analysis, PAYLOAD_FLIPS, user, 0);
        break;
    case OPERATOR_OTHER: { // a case's default item stays reachable
        const Cell *cell = circuit_get_cell(analysis->circuit, user);
        analysis->impact.loss_count += cell->width != 1 || cell->operands.count != 1;
        break;
    }
    default:
        analysis->impact.loss_count++;
    }
}

static bool is_counter_step(const StuckAtAnalysis *analysis, uint32_t user) {
    const Cell *cell = circuit_get_cell(analysis->circuit, user);
    if (cell->type != OPERATOR_ADD && cell->type != OPERATOR_SUBTRACT) {
        return false;
    }
    return analysis->graph->properties[circuit_get_operand(analysis->circuit, user, 0)].is_counter;
}

static void analyze_dead_condition(StuckAtAnalysis *analysis, uint32_t condition) {
    const Circuit *circuit = analysis->circuit;
    uint32_t index = condition_graph_get_node(analysis->graph, condition)->cell;
    const Cell *cell = circuit_get_cell(circuit, index);
    const SignalProperties *properties = &analysis->graph->properties[index];
    if (condition >= 2 * circuit->cells->len) { // an unreachable state or a stopped counter
        analysis->impact.loss_count +=
            cell->is_live && cell->width > 1 && properties->is_read_as_data;
        analysis->impact.register_count += cell->is_registered;
        return;
    }
    bool truth = condition % 2;
    analysis->impact.loss_count += cell->is_observable;
    analysis->impact.is_reported |= cell->is_observable;
    if (properties->is_sticky && properties->sticky_value == truth && !analysis->impact.latch) {
        analysis->impact.latch = index;
    }
    uint32_t counter =
        condition_graph_get_node(analysis->graph,
                                 condition_graph_get_node(analysis->graph, condition)->counter)
            ->cell;
    if (counter && cell->type == OPERATOR_GREATER_EQUAL && !analysis->impact.latch &&
        !analysis->graph->properties[counter].is_reloaded &&
        !analysis->graph->properties[counter].is_up_down_counter) {
        analysis->impact.latch = counter;
    }
    if (cell->type == CELL_DRIVE) {
        return;
    }
    FOR_EACH_USER(user, circuit, index) {
        if (circuit_get_cell(circuit, user)->type == CELL_DRIVE) {
            visit_drive_user(analysis, user, index);
        } else if (circuit_get_cell(circuit, user)->is_live && !is_stuck(analysis, user) &&
                   !is_counter_step(analysis, user)) {
            analyze_operator_user(analysis, user, truth);
        }
    }
}

FanoutImpact stuck_at_compute_impact(StuckAtAnalysis *analysis, uint32_t condition) {
    analysis->stamp++;
    analysis->step_count = 0;
    analysis->impact = (FanoutImpact){0};
    g_array_set_size(analysis->dead_conditions, 0);
    g_array_set_size(analysis->dead_drives, 0);
    mark_dead(analysis, condition);
    if (!propagate_dead_conditions(analysis)) {
        return (FanoutImpact){.loss_count = STEP_OVERFLOW_LOSS_COUNT};
    }
    for (guint i = 0; i < analysis->dead_conditions->len; i++) {
        analyze_dead_condition(analysis, g_array_index(analysis->dead_conditions, uint32_t, i));
    }
    for (guint i = 0; i < analysis->dead_drives->len; i++) {
        analyze_disabled_drive(analysis, g_array_index(analysis->dead_drives, uint32_t, i));
    }
    return analysis->impact;
}
