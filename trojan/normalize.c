// Gives equivalent logic one form. A rewritten operator becomes a wire, so its users are unchanged.
#include "trojan/rewrite.h"

enum { ROUND_COUNT = 2, MAX_TRACED_DRIVES = 64 }; // a wire may be assigned after it is read

// `condition ? values[1] : values[0]`, where one value is all zeros or all ones.
typedef struct {
    uint32_t condition; // NO_INDEX if the cell is no mask
    uint32_t values[2];
} Mask;

typedef struct {
    Rewriter *rewriter;
    Circuit *circuit;
    uint32_t zeros, ones, irregular; // constants
} Normalizer;

static constexpr Mask NO_MASK = {.condition = NO_INDEX};

static const Cell *get_cell(const Normalizer *normalizer, uint32_t cell) {
    return circuit_get_cell(normalizer->circuit, cell);
}

static uint32_t resolve_operand(const Normalizer *normalizer, uint32_t cell, uint32_t index) {
    return circuit_resolve_wires(normalizer->circuit,
                                 circuit_get_operand(normalizer->circuit, cell, index));
}

static bool is_zeros(const Cell *cell) {
    return cell->is_known && cell->value == 0;
}

static bool is_ones(const Cell *cell) {
    int64_t ones = cell->width < 32 ? (INT64_C(1) << cell->width) - 1 : LITERAL_OTHER - 1;
    return cell->is_known && (cell->value == -1 || (cell->width > 1 && cell->value == ones));
}

static uint32_t add_operator(Normalizer *normalizer, uint32_t origin, Cell cell, uint32_t left,
                             uint32_t right) {
    return rewriter_add_cell(normalizer->rewriter, origin, cell, (uint32_t[]){left, right},
                             right == NO_INDEX ? 1 : 2);
}

// Turns `cell` into a signal with `count` drives.
static void replace_with_signal(Normalizer *normalizer, uint32_t cell, const uint32_t *guards,
                                const uint32_t *values, uint32_t count) {
    uint32_t drives[2];
    for (uint32_t i = 0; i < count; i++) {
        drives[i] = add_operator(normalizer, cell, (Cell){.type = CELL_DRIVE, .target = cell},
                                 guards[i], values[i]);
    }
    Cell *signal = circuit_get_cell(normalizer->circuit, cell);
    signal->type = CELL_SIGNAL;
    signal->operands = (Span){normalizer->circuit->operands->len, count};
    g_array_append_vals(normalizer->circuit->operands, drives, count);
}

static bool replace_with_wire(Normalizer *normalizer, uint32_t cell, uint32_t value) {
    replace_with_signal(normalizer, cell, (uint32_t[]){UNGUARDED}, &value, 1);
    return true;
}

static bool replace_with_multiplexer(Normalizer *normalizer, uint32_t cell, Mask mask) {
    uint32_t negation =
        add_operator(normalizer, cell, (Cell){.type = OPERATOR_LOGICAL_NOT, .width = 1},
                     mask.condition, NO_INDEX);
    Cell guard = {.type = CELL_GUARD, .width = 1};
    uint32_t guards[] = {add_operator(normalizer, cell, guard, UNGUARDED, negation), 0};
    guards[1] = add_operator(normalizer, cell, guard, UNGUARDED, mask.condition);
    replace_with_signal(normalizer, cell, guards, mask.values, 2);
    return true;
}

// Returns the condition of an outermost guard without its negations, or NO_INDEX.
static uint32_t get_outermost_condition(bool *positive, const Circuit *circuit, uint32_t guard) {
    *positive = true;
    return guard != UNGUARDED && circuit_get_operand(circuit, guard, 0) == UNGUARDED
               ? circuit_strip_negations(positive, circuit, circuit_get_operand(circuit, guard, 1))
               : NO_INDEX;
}

// Matches a wire with two drives: an `if` and its `else`, or a default and an `if`.
static Mask match_multiplexer(const Normalizer *normalizer, uint32_t signal) {
    const Circuit *circuit = normalizer->circuit;
    const Cell *cell = get_cell(normalizer, signal);
    if (cell->operands.count != 2 || cell->is_registered || cell->is_external) {
        return NO_MASK;
    }
    uint32_t drives[] = {circuit_get_operand(circuit, signal, 0),
                         circuit_get_operand(circuit, signal, 1)};
    uint32_t first_guard = circuit_get_operand(circuit, drives[0], 0);
    bool polarities[2];
    uint32_t first_condition = get_outermost_condition(&polarities[0], circuit, first_guard);
    Mask mask = {.condition = get_outermost_condition(&polarities[1], circuit,
                                                      circuit_get_operand(circuit, drives[1], 0))};
    bool is_complete = first_guard == UNGUARDED ||
                       (first_condition == mask.condition && polarities[0] != polarities[1]);
    bool has_fill = false;
    for (int i = 0; i < 2; i++) {
        uint32_t value = mask.values[i == polarities[1]] =
            circuit_get_operand(circuit, drives[i], 1);
        has_fill |= is_zeros(get_cell(normalizer, value)) || is_ones(get_cell(normalizer, value));
        is_complete &= !get_cell(normalizer, drives[i])->is_partial;
    }
    return is_complete && has_fill ? mask : NO_MASK;
}

// Matches a replicated, shifted or padded bit.
static Mask match_widened_bit(const Normalizer *normalizer, uint32_t cell) {
    uint32_t bit = NO_INDEX;
    uint8_t type = get_cell(normalizer, cell)->type;
    FOR_EACH_OPERAND(operand, normalizer->circuit, cell) {
        const Cell *input = get_cell(normalizer, operand);
        bool is_padding =
            input->type == CELL_CONSTANT && (type != OPERATOR_CONCATENATION || !input->value);
        if (!is_padding && (bit != NO_INDEX || input->width != 1 || input->type == CELL_CONSTANT)) {
            return NO_MASK;
        }
        bit = is_padding ? bit : operand;
    }
    if (bit == NO_INDEX || (type != OPERATOR_CONCATENATION &&
                            bit != circuit_get_operand(normalizer->circuit, cell, 0))) {
        return NO_MASK;
    }
    bool positive = true;
    Mask mask = {.condition = circuit_strip_negations(&positive, normalizer->circuit, bit)};
    mask.values[!positive] = normalizer->zeros;
    mask.values[positive] = type == OPERATOR_REPLICATION ? normalizer->ones : normalizer->irregular;
    return mask;
}

static Mask match_mask(const Normalizer *normalizer, uint32_t cell, bool follows_negation) {
    const Circuit *circuit = normalizer->circuit;
    switch (get_cell(normalizer, cell)->type) {
    case CELL_SIGNAL:
        return match_multiplexer(normalizer, cell);
    case OPERATOR_CONCATENATION:
    case OPERATOR_REPLICATION:
    case OPERATOR_SHIFT_LEFT:
        return match_widened_bit(normalizer, cell);
    case OPERATOR_NOT: {
        Mask mask = follows_negation
                        ? match_mask(normalizer, resolve_operand(normalizer, cell, 0), false)
                        : NO_MASK;
        for (int i = 0; i < 2 && mask.condition != NO_INDEX; i++) {
            const Cell *value = get_cell(normalizer, mask.values[i]);
            mask.condition =
                circuit_is_constant(circuit, mask.values[i]) ? mask.condition : NO_INDEX;
            mask.values[i] = is_zeros(value)  ? normalizer->ones
                             : is_ones(value) ? normalizer->zeros
                                              : normalizer->irregular;
        }
        return mask;
    }
    default:
        return NO_MASK;
    }
}

// Returns the cell for `other` combined with `value` by the operator of `cell`.
static uint32_t apply_to_value(Normalizer *normalizer, uint32_t cell, uint32_t other,
                               uint32_t value) {
    Cell result = {.type = get_cell(normalizer, cell)->type,
                   .width = get_cell(normalizer, cell)->width};
    bool zeros = is_zeros(get_cell(normalizer, value));
    bool ones = is_ones(get_cell(normalizer, value));
    if (result.type == OPERATOR_AND ? ones : zeros) {
        return other;
    }
    bool is_absorbing = result.type == OPERATOR_AND ? zeros : result.type == OPERATOR_OR && ones;
    return is_absorbing ? value : add_operator(normalizer, cell, result, other, value);
}

// Two masked values under complementary conditions are a multiplexer; more are a one-hot select.
static bool rewrite_or_of_masks(Normalizer *normalizer, uint32_t cell, const Mask *masks) {
    for (int i = 0;
         i < 2 && masks[0].condition == masks[1].condition && masks[0].condition != NO_INDEX; i++) {
        if (is_zeros(get_cell(normalizer, masks[i].values[0])) &&
            is_zeros(get_cell(normalizer, masks[!i].values[1]))) {
            return replace_with_multiplexer(
                normalizer, cell,
                (Mask){masks[0].condition, {masks[!i].values[0], masks[i].values[1]}});
        }
    }
    circuit_get_cell(normalizer->circuit, cell)->is_one_hot_select = true;
    return false;
}

static bool rewrite_masked_operator(Normalizer *normalizer, uint32_t cell) {
    uint8_t type = get_cell(normalizer, cell)->type;
    Mask masks[2];
    int selected_count = 0;
    for (uint32_t i = 0; i < 2; i++) {
        uint32_t operand = resolve_operand(normalizer, cell, i);
        masks[i] = match_mask(normalizer, operand, true);
        selected_count +=
            masks[i].condition != NO_INDEX || get_cell(normalizer, operand)->is_one_hot_select;
    }
    if (type == OPERATOR_OR && selected_count == 2) {
        return rewrite_or_of_masks(normalizer, cell, masks);
    }
    uint32_t side = masks[1].condition != NO_INDEX;
    Mask mask = masks[side];
    if (mask.condition == NO_INDEX || (type == OPERATOR_SUBTRACT && side == 0)) {
        return false;
    }
    uint32_t other = circuit_get_operand(normalizer->circuit, cell, !side);
    for (int i = 0; i < 2; i++) {
        mask.values[i] = apply_to_value(normalizer, cell, other, mask.values[i]);
    }
    return replace_with_multiplexer(normalizer, cell, mask);
}

// If `difference` is `x ^ K` or `x - K`, which is zero when x equals K, returns a cell for `x ==
// K`; otherwise NO_INDEX.
static uint32_t add_equality(Normalizer *normalizer, uint32_t origin, uint32_t difference) {
    const Circuit *circuit = normalizer->circuit;
    const Cell *cell = get_cell(normalizer, difference);
    if ((cell->type != OPERATOR_XOR && cell->type != OPERATOR_SUBTRACT) ||
        cell->operands.count != 2 || cell->width == 1) {
        return NO_INDEX;
    }
    uint32_t side = circuit_is_constant(circuit, circuit_get_operand(circuit, difference, 0));
    uint32_t constant = circuit_get_operand(circuit, difference, !side);
    return circuit_is_constant(circuit, constant)
               ? add_operator(normalizer, origin, (Cell){.type = OPERATOR_EQUAL, .width = 1},
                              circuit_get_operand(circuit, difference, side), constant)
               : NO_INDEX;
}

// Returns the bits that `vector` concatenates or is assigned one by one, or NULL.
static GArray *list_bits(const Normalizer *normalizer, uint32_t vector) {
    const Circuit *circuit = normalizer->circuit;
    const Cell *cell = get_cell(normalizer, vector);
    bool is_signal = cell->type == CELL_SIGNAL;
    if ((!is_signal && cell->type != OPERATOR_CONCATENATION) ||
        cell->operands.count > MAX_TRACED_DRIVES || cell->is_external) {
        return NULL;
    }
    g_autoptr(GArray) bits = ARRAY_NEW(uint32_t);
    FOR_EACH_OPERAND(operand, circuit, vector) {
        const Cell *drive = get_cell(normalizer, operand);
        uint32_t bit = is_signal ? circuit_get_operand(circuit, operand, 1) : operand;
        if (is_signal && drive->is_reset) {
            continue;
        }
        if (get_cell(normalizer, bit)->width != 1 ||
            (is_signal &&
             (!drive->value || circuit_get_operand(circuit, operand, 0) != UNGUARDED))) {
            return NULL;
        }
        array_push(bits, &bit);
    }
    return bits->len > 1 && bits->len == cell->width ? g_steal_pointer(&bits) : NULL;
}

// `cell` tests whether `vector` is zero, or with `is_and`, whether it is all ones. `is_negated` is
// true if `cell` holds for a nonzero `vector`.
static bool rewrite_vector_test(Normalizer *normalizer, uint32_t cell, uint32_t vector, bool is_and,
                                bool is_negated) {
    uint32_t difference = vector;
    if (is_and && get_cell(normalizer, vector)->type == OPERATOR_NOT) {
        difference = resolve_operand(normalizer, vector, 0);
    }
    uint32_t test = add_equality(normalizer, cell, difference);
    g_autoptr(GArray) bits = test == NO_INDEX ? list_bits(normalizer, vector) : NULL;
    if (bits) {
        Cell gate = {.type = is_and ? OPERATOR_LOGICAL_AND : OPERATOR_LOGICAL_OR, .width = 1};
        test = rewriter_add_cell(normalizer->rewriter, cell, gate, (const uint32_t *)bits->data,
                                 bits->len);
        is_negated = is_and ? is_negated : !is_negated;
        circuit_get_cell(normalizer->circuit, vector)->is_split = true;
    }
    if (test != NO_INDEX && is_negated) {
        test = add_operator(normalizer, cell, (Cell){.type = OPERATOR_LOGICAL_NOT, .width = 1},
                            test, NO_INDEX);
    }
    return test != NO_INDEX && replace_with_wire(normalizer, cell, test);
}

// Returns the bit that is shifted into `signal` if `value` is `{signal[...], bit}` or the reverse.
static uint32_t find_shifted_bit(const Normalizer *normalizer, uint32_t signal, uint32_t value) {
    const Circuit *circuit = normalizer->circuit;
    const Cell *cell = get_cell(normalizer, value);
    for (uint32_t side = 0;
         side < 2 && cell->type == OPERATOR_CONCATENATION && cell->operands.count == 2; side++) {
        uint32_t bit = circuit_get_operand(circuit, value, side);
        if (circuit_strip_selects(circuit, circuit_get_operand(circuit, value, !side)) == signal &&
            circuit_strip_selects(circuit, bit) != signal &&
            get_cell(normalizer, bit)->width == 1 && !circuit_is_constant(circuit, bit)) {
            return bit;
        }
    }
    return NO_INDEX;
}

// A bit that is assigned by itself is that value, and a tap of a delay line is its input.
static bool rewrite_bit_select(Normalizer *normalizer, uint32_t cell) {
    const Circuit *circuit = normalizer->circuit;
    uint32_t vector = circuit_get_operand(circuit, cell, 0);
    const Cell *index = get_cell(normalizer, circuit_get_operand(circuit, cell, 1));
    const Cell *signal = get_cell(normalizer, vector);
    if (signal->type != CELL_SIGNAL || signal->is_external || !index->is_known ||
        get_cell(normalizer, cell)->width != 1 || signal->operands.count > MAX_TRACED_DRIVES) {
        return false;
    }
    uint32_t bit = NO_INDEX;
    FOR_EACH_OPERAND(drive, circuit, vector) {
        int64_t drive_index = get_cell(normalizer, drive)->value - 1;
        if (get_cell(normalizer, drive)->is_reset ||
            (drive_index >= 0 && drive_index != index->value)) {
            continue;
        }
        uint32_t value = circuit_get_operand(circuit, drive, 1);
        value = drive_index >= 0 ? value : find_shifted_bit(normalizer, vector, value);
        if (bit != NO_INDEX || value == NO_INDEX ||
            circuit_get_operand(circuit, drive, 0) != UNGUARDED) {
            return false;
        }
        bit = value;
    }
    if (bit == NO_INDEX) {
        return false;
    }
    circuit_get_cell(circuit, vector)->is_split = true;
    return replace_with_wire(normalizer, cell, bit);
}

static bool rewrite_cell(Normalizer *normalizer, uint32_t index) {
    const Cell *cell = get_cell(normalizer, index);
    uint32_t operand_count = cell->operands.count;
    switch (cell->is_merged || operand_count == 0 ? OPERATOR_NONE : cell->type) {
    case OPERATOR_AND:
    case OPERATOR_OR:
    case OPERATOR_XOR:
    case OPERATOR_ADD:
    case OPERATOR_SUBTRACT:
        return operand_count == 2 && cell->width != 1 && rewrite_masked_operator(normalizer, index);
    case OPERATOR_LOGICAL_NOT:
    case OPERATOR_REDUCE_OR:
    case OPERATOR_REDUCE_AND:
        return rewrite_vector_test(normalizer, index, resolve_operand(normalizer, index, 0),
                                   cell->type == OPERATOR_REDUCE_AND,
                                   cell->type == OPERATOR_REDUCE_OR);
    case OPERATOR_EQUAL: {
        const Cell *constant =
            get_cell(normalizer, circuit_get_operand(normalizer->circuit, index, 1));
        return (is_zeros(constant) || is_ones(constant)) &&
               rewrite_vector_test(normalizer, index, resolve_operand(normalizer, index, 0),
                                   is_ones(constant), false);
    }
    case OPERATOR_BIT_SELECT:
        return operand_count == 2 && rewrite_bit_select(normalizer, index);
    default:
        return false;
    }
}

bool normalize_operators(Rewriter *rewriter) {
    uint32_t cell_count = rewriter->circuit->cells->len;
    Cell constant = {.type = CELL_CONSTANT, .is_known = true};
    Normalizer normalizer = {rewriter, rewriter->circuit,
                             .zeros = rewriter_add_cell(rewriter, UNGUARDED, constant, NULL, 0)};
    constant.value = -1;
    normalizer.ones = rewriter_add_cell(rewriter, UNGUARDED, constant, NULL, 0);
    constant.value = 2;
    normalizer.irregular = rewriter_add_cell(rewriter, UNGUARDED, constant, NULL, 0);
    bool has_changed = false;
    for (int round = 0; round < ROUND_COUNT; round++) {
        for (uint32_t i = 0; i < cell_count; i++) {
            has_changed |= rewrite_cell(&normalizer, i);
        }
    }
    if (has_changed) {
        rewriter_commit(rewriter);
    }
    return has_changed;
}
