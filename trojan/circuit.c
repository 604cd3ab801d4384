#include "trojan/lower.h"

#include <string.h>

constexpr int MAX_WIRE_DEPTH = 8; // bound on the wires that circuit_resolve_wires follows

static Circuit *lower_circuit(GPtrArray *files, uint32_t file_count, CircuitForm form,
                              Unread *unread) {
    Circuit *circuit = g_new(Circuit, 1);
    *circuit =
        (Circuit){ARRAY_NEW(Cell),         ARRAY_NEW(uint32_t),    ARRAY_NEW(uint32_t),
                  ARRAY_NEW(CircuitBlock), ARRAY_NEW(Declaration), .files = g_ptr_array_ref(files),
                  .file_count = file_count};
    array_push(circuit->cells,
               &(Cell){.type = CELL_CONSTANT, .value = 1, .width = 1, .is_known = true});
    lower_design(circuit, form, unread);
    circuit_simplify(circuit, form);
    return circuit;
}

Status circuit_build(Circuit **out, SourceTree *tree, Frontend *frontend) {
    g_autoptr(SourceTree) owned_tree = tree;
    g_autoptr(GPtrArray) files = NULL;
    TRY(frontend_load_files(&files, frontend, tree));
    *out = lower_circuit(files, tree->file_count, CIRCUIT_NORMALIZED, &tree->unread);
    (*out)->tree = g_steal_pointer(&owned_tree);
    return STATUS_OK;
}

Circuit *circuit_lower_as_written(const Circuit *circuit) {
    g_auto(Unread) unread = {0};
    return lower_circuit(circuit->files, circuit->file_count, CIRCUIT_AS_WRITTEN, &unread);
}

static uint64_t hash_cell(const Circuit *circuit, const Cell *cell, const uint32_t *operands,
                          uint32_t operand_count) {
    // A literal stores only its 32 most significant bits, so a large one needs its spelling too.
    bool is_exact = cell->is_known && cell->value <= INT32_MAX;
    uint64_t hash = name_combine_hashes(cell->type, is_exact ? 0 : cell->name);
    hash =
        name_combine_hashes(hash, cell->type == CELL_SIGNAL ? cell->module : (uint64_t)cell->value);
    if (cell->type == CELL_DRIVE) {
        hash = name_combine_hashes(hash, circuit_get_cell(circuit, cell->target)->hash);
    }
    for (uint32_t i = 0; i < operand_count; i++) {
        hash = name_combine_hashes(hash, circuit_get_cell(circuit, operands[i])->hash);
    }
    return hash;
}

uint32_t circuit_add_cell(Circuit *circuit, Cell cell, const uint32_t *operands,
                          uint32_t operand_count) {
    cell.operands = (Span){circuit->operands->len, operand_count};
    cell.hash = hash_cell(circuit, &cell, operands, operand_count);
    g_array_append_vals(circuit->operands, operands, operand_count);
    return array_push(circuit->cells, &cell);
}

void circuit_free(Circuit *circuit) {
    g_array_unref(circuit->cells);
    g_array_unref(circuit->operands);
    g_array_unref(circuit->users);
    g_array_unref(circuit->blocks);
    g_array_unref(circuit->declarations);
    g_ptr_array_unref(circuit->files);
    g_clear_pointer(&circuit->tree, source_tree_free);
    g_free(circuit);
}

uint32_t circuit_resolve_wires(const Circuit *circuit, uint32_t cell) {
    for (int i = 0; i < MAX_WIRE_DEPTH; i++) {
        const Cell *wire = circuit_get_cell(circuit, cell);
        if (wire->type != CELL_SIGNAL || wire->operands.count != 1 || wire->is_registered) {
            break;
        }
        uint32_t drive = circuit_get_operand(circuit, cell, 0);
        if (circuit_get_cell(circuit, drive)->is_partial ||
            circuit_get_operand(circuit, drive, 0) != UNGUARDED) {
            break;
        }
        cell = circuit_get_operand(circuit, drive, 1);
    }
    return cell;
}

uint32_t circuit_strip_negations(bool *positive, const Circuit *circuit, uint32_t cell) {
    while (circuit_get_cell(circuit, cell)->type == OPERATOR_LOGICAL_NOT) {
        cell = circuit_get_operand(circuit, cell, 0);
        *positive = !*positive;
    }
    return cell;
}

uint32_t circuit_strip_selects(const Circuit *circuit, uint32_t cell) {
    while (circuit_get_cell(circuit, cell)->type == OPERATOR_BIT_SELECT ||
           circuit_get_cell(circuit, cell)->type == OPERATOR_RANGE_SELECT) {
        cell = circuit_get_operand(circuit, cell, 0);
    }
    return cell;
}

// The front end stores only a name's hash, so search the block's text for a matching identifier.
char *circuit_find_signal_name(const Circuit *circuit, uint32_t signal, uint32_t context_cell) {
    const Cell *cell = circuit_get_cell(circuit, signal);
    const char *text =
        cell->type == CELL_SIGNAL ? circuit_get_block(circuit, context_cell)->block.text : "";
    while (*text) {
        size_t length = 0;
        while (g_ascii_isalnum(text[length]) || text[length] == '_' || text[length] == '$') {
            length++;
        }
        if (length > 0 && (uint32_t)name_compute_hash(text, length) == (uint32_t)cell->name) {
            return g_strndup(text, length);
        }
        text += MAX(length, 1);
    }
    return NULL;
}
