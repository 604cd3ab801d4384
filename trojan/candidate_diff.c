#include "trojan/candidate_diff.h"

enum { MAX_TRACED_OPERANDS = 24 };

// A cell's own hash lacks a constant that reached it through a port or a wire.
static uint64_t hash_with_operands(const Circuit *circuit, uint32_t index, bool constants_only) {
    const Cell *cell = circuit_get_cell(circuit, index);
    uint64_t hash = cell->hash;
    if (constants_only && cell->type == CELL_SIGNAL) {
        return hash;
    }
    FOR_EACH_OPERAND(operand, circuit, index) {
        if (!constants_only || circuit_is_constant(circuit, operand)) {
            hash += name_combine_hashes(circuit_get_cell(circuit, operand)->hash, 1);
        }
    }
    return hash;
}

// A new candidate can consist of existing cells, so the hash also covers its rarity and its kind
// (which reflects liveness).
static uint64_t hash_candidate(const TrojanCandidate *candidate, const Circuit *circuit) {
    uint32_t cells[MAX_CANDIDATE_CELLS];
    uint64_t hash =
        name_combine_hashes(candidate->kind, candidate->nonessential_rarity.match_bits << 8 |
                                                 candidate->nonessential_rarity.wait_bits);
    for (int i = candidate_list_cells(cells, candidate); i-- > 0;) {
        hash += name_combine_hashes(hash_with_operands(circuit, cells[i], true), MIN(i, 2));
    }
    return hash;
}

static bool has_hash(GHashTable *set, uint64_t hash) {
    return g_hash_table_contains(set, GSIZE_TO_POINTER(hash));
}

TrustedVersion *trusted_version_new(const Circuit *circuit, const GArray *candidates) {
    TrustedVersion *trusted = g_new(TrustedVersion, 1);
    *trusted = (TrustedVersion){circuit,         index_map_new(), index_map_new(),
                                index_map_new(), index_map_new(), index_map_new()};
    g_autofree Mixing *exposures = data_flow_compute_exposures(circuit);
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        const Cell *cell = circuit_get_cell(circuit, i);
        if (cell->type == CELL_CONSTANT || (cell->is_merged && cell->type != CELL_SIGNAL)) {
            continue;
        }
        g_hash_table_add(trusted->cells, GSIZE_TO_POINTER(hash_with_operands(circuit, i, true)));
        g_hash_table_add(trusted->connections,
                         GSIZE_TO_POINTER(hash_with_operands(circuit, i, false)));
    }
    for (guint i = 0; i < circuit->declarations->len; i++) {
        const Declaration *declaration = &g_array_index(circuit->declarations, Declaration, i);
        index_map_set(trusted->declarations,
                      name_combine_hashes(declaration->module, declaration->name), i);
        uint64_t signal = circuit_get_cell(circuit, declaration->cell)->hash;
        index_map_set(trusted->exposures, signal,
                      MIN(index_map_get(trusted->exposures, signal), exposures[declaration->cell]));
    }
    for (guint i = 0; i < candidates->len; i++) {
        g_hash_table_add(trusted->candidates,
                         GSIZE_TO_POINTER(hash_candidate(
                             &g_array_index(candidates, TrojanCandidate, i), circuit)));
    }
    return trusted;
}

void trusted_version_free(TrustedVersion *trusted) {
    GHashTable *tables[] = {trusted->cells, trusted->connections, trusted->candidates,
                            trusted->declarations, trusted->exposures};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        g_hash_table_unref(tables[i]);
    }
    g_free(trusted);
}

const Declaration *trusted_version_find_declaration(const TrustedVersion *trusted,
                                                    const Declaration *declaration) {
    uint32_t index = index_map_get(trusted->declarations,
                                   name_combine_hashes(declaration->module, declaration->name));
    return index == NO_INDEX ? NULL
                             : &g_array_index(trusted->circuit->declarations, Declaration, index);
}

bool trusted_version_has_connections(const TrustedVersion *trusted, const Circuit *circuit,
                                     uint32_t cell) {
    return has_hash(trusted->connections, hash_with_operands(circuit, cell, false));
}

// Whether the payload's target, or data that competes with the payload, is in the trusted version.
static bool overrides_old_logic(const Circuit *circuit, const bool *is_new, Payload payload) {
    uint32_t site = payload.target ? payload.target : payload.cell;
    bool is_old = payload.target && !is_new[site];
    for (uint32_t i = 0;
         i < MIN(circuit_get_cell(circuit, site)->operands.count, MAX_TRACED_OPERANDS); i++) {
        uint32_t operand = circuit_get_operand(circuit, site, i);
        uint32_t value = payload.target ? circuit_get_operand(circuit, operand, 1) : operand;
        is_old |= operand != payload.cell && !is_new[value] && !circuit_is_constant(circuit, value);
    }
    return is_old && payload.kind != PAYLOAD_IDLES;
}

GArray *trojan_compare_candidates(const Circuit *circuit, const TrustedVersion *trusted) {
    g_autofree bool *is_new = g_new(bool, circuit->cells->len);
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        const Cell *cell = circuit_get_cell(circuit, i);
        is_new[i] = cell->type != CELL_CONSTANT && !cell->is_merged &&
                    !has_hash(trusted->cells, hash_with_operands(circuit, i, true));
    }
    GArray *candidates = trojan_find_candidates_in_change(circuit, is_new);
    for (guint i = 0; i < candidates->len; i++) {
        TrojanCandidate *candidate = &g_array_index(candidates, TrojanCandidate, i);
        CandidateChange *change = &candidate->change;
        for (uint32_t j = 0; j < candidate->impact.payload_count; j++) {
            Payload payload = candidate->impact.payloads[j];
            change->has_new_payload |= is_new[payload.cell];
            change->overrides_old_logic |=
                is_new[payload.cell] && overrides_old_logic(circuit, is_new, payload);
        }
        change->has_new_cell =
            change->has_new_payload || is_new[candidate->cell] || is_new[candidate->origin];
    }
    return candidates;
}

void candidates_remove_trusted(GArray *candidates, const Circuit *circuit,
                               const TrustedVersion *trusted) {
    guint kept_count = 0;
    for (guint i = 0; i < candidates->len; i++) {
        const TrojanCandidate *candidate = &g_array_index(candidates, TrojanCandidate, i);
        if (candidate->change.new_rarity.origin ||
            !has_hash(trusted->candidates, hash_candidate(candidate, circuit))) {
            g_array_index(candidates, TrojanCandidate, kept_count++) = *candidate;
        }
    }
    g_array_set_size(candidates, kept_count);
}
