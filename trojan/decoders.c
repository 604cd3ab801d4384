#include "trojan/decoders.h"

#include "trojan/signal_properties.h"

enum { NEIGHBOR_BITS = 4, MAX_SELECT_DEPTH = 8 };
enum { KEY_CONSTANT, KEY_NEIGHBORS, KEY_SLICE, KEY_VECTOR };

typedef struct {
    uint32_t cell, source, vector_width;
    uint64_t slice_key, vector_key, neighbor_key;
} Comparison;

// Identifies the compared bits by their source and its selects, which each block lowers anew.
static Comparison identify_subject(const Circuit *circuit, uint32_t subject) {
    Comparison comparison = {.vector_width = circuit_get_cell(circuit, subject)->width};
    bool is_in_vector = true; // until the first member access, from the outside
    for (int depth = 0; depth < MAX_SELECT_DEPTH; depth++) {
        const Cell *cell = circuit_get_cell(circuit, subject);
        if (cell->type < OPERATOR_MEMBER_ACCESS || cell->type > OPERATOR_RANGE_SELECT) {
            break;
        }
        uint64_t step = cell->name;
        for (uint32_t i = 1; i < cell->operands.count; i++) {
            step = name_combine_hashes(
                step, circuit_get_cell(circuit, circuit_get_operand(circuit, subject, i))->hash);
        }
        subject = circuit_resolve_wires(circuit, circuit_get_operand(circuit, subject, 0));
        comparison.slice_key = name_combine_hashes(comparison.slice_key, step);
        is_in_vector &= cell->type != OPERATOR_MEMBER_ACCESS;
        if (is_in_vector) {
            comparison.vector_width = circuit_get_cell(circuit, subject)->width;
        } else {
            comparison.vector_key = name_combine_hashes(comparison.vector_key, step);
        }
    }
    comparison.source = subject;
    comparison.slice_key =
        name_combine_hashes(comparison.slice_key, (uint64_t)subject << 2 | KEY_SLICE);
    comparison.vector_key =
        name_combine_hashes(comparison.vector_key, (uint64_t)subject << 2 | KEY_VECTOR);
    return comparison;
}

static uint32_t get_count(GHashTable *counts, uint64_t key) {
    return index_map_get(counts, key) + 1;
}

static void add_count(GHashTable *counts, uint64_t key, uint32_t amount) {
    index_map_set(counts, key, get_count(counts, key) + amount - 1);
}

GHashTable *decoders_find_inputs(const Circuit *circuit) {
    g_autoptr(GArray) comparisons = ARRAY_NEW(Comparison);
    g_autoptr(GHashTable) counts = index_map_new();
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        uint32_t subject = 0;
        uint32_t constant = 0;
        if (!circuit_match_constant_comparison(&subject, &constant, circuit, i)) {
            continue;
        }
        const Cell *value = circuit_get_cell(circuit, constant);
        Comparison comparison = identify_subject(circuit, subject);
        comparison.cell = i;
        bool is_exact = value->is_known && value->value != WIDE_CONSTANT_VALUE;
        uint64_t group = is_exact ? (uint64_t)value->value >> NEIGHBOR_BITS : value->hash;
        comparison.neighbor_key = name_combine_hashes(comparison.slice_key + KEY_NEIGHBORS, group);
        uint64_t constant_key =
            name_combine_hashes(comparison.slice_key + KEY_CONSTANT, value->hash);
        if (get_count(counts, constant_key) == 0) {
            add_count(counts, constant_key, 1);
            add_count(counts, comparison.neighbor_key, 1);
            add_count(counts, comparison.slice_key, 1);
            add_count(counts, comparison.vector_key, circuit_get_cell(circuit, subject)->width);
        }
        array_push(comparisons, &comparison);
    }
    GHashTable *inputs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < comparisons->len; i++) {
        Comparison comparison = g_array_index(comparisons, Comparison, i);
        float coverage = comparison.vector_width ? (float)get_count(counts, comparison.vector_key) /
                                                       (float)comparison.vector_width
                                                 : 0;
        DecoderInput input = {MAX((float)get_count(counts, comparison.slice_key), coverage),
                              get_count(counts, comparison.neighbor_key) > 1, comparison.source};
        g_hash_table_insert(inputs, GUINT_TO_POINTER(comparison.cell),
                            g_memdup2(&input, sizeof input));
    }
    return inputs;
}
