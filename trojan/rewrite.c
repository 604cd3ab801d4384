#include "trojan/rewrite.h"

Rewriter rewriter_new(Circuit *circuit) {
    Rewriter rewriter = {circuit, g_array_set_size(ARRAY_NEW(uint32_t), circuit->cells->len)};
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        g_array_index(rewriter.representatives, uint32_t, i) = i;
    }
    return rewriter;
}

void rewriter_clear(Rewriter *rewriter) {
    g_array_unref(rewriter->representatives);
}

uint32_t rewriter_find_representative(Rewriter *rewriter, uint32_t cell) {
    uint32_t *representatives = (uint32_t *)rewriter->representatives->data;
    while (representatives[cell] != cell) {
        cell = representatives[cell] = representatives[representatives[cell]];
    }
    return cell;
}

void rewriter_merge_cell(Rewriter *rewriter, uint32_t index, uint32_t into) {
    Cell *cell = circuit_get_cell(rewriter->circuit, index);
    Cell *other = circuit_get_cell(rewriter->circuit, into);
    g_array_index(rewriter->representatives, uint32_t, index) = into;
    cell->is_merged = true;
    if (cell->type == CELL_SIGNAL && other->type == CELL_SIGNAL) {
        other->is_observable |= cell->is_observable;
        other->is_registered |= cell->is_registered && !other->is_external;
        other->is_edge |= cell->is_edge;
        other->is_split |= cell->is_split;
        other->width = other->width ? other->width : cell->width;
        if (!other->name) {
            other->name = cell->name;
            other->module = cell->module;
        }
    }
}

uint32_t rewriter_add_cell(Rewriter *rewriter, uint32_t origin, Cell cell, const uint32_t *operands,
                           uint32_t operand_count) {
    const Cell *origin_cell = circuit_get_cell(rewriter->circuit, origin);
    uint64_t origin_hash = origin_cell->hash;
    cell.block = origin_cell->block;
    cell.line = origin_cell->line;
    uint32_t index = circuit_add_cell(rewriter->circuit, cell, operands, operand_count);
    // Its operands were merged, so their hashes would depend on logic elsewhere.
    circuit_get_cell(rewriter->circuit, index)->hash = name_combine_hashes(origin_hash, cell.type);
    return array_push(rewriter->representatives, &index);
}

void rewriter_commit(Rewriter *rewriter) {
    Circuit *circuit = rewriter->circuit;
    uint32_t cell_count = circuit->cells->len;
    for (guint i = 0; i < circuit->operands->len; i++) {
        uint32_t *operand = &g_array_index(circuit->operands, uint32_t, i);
        *operand = rewriter_find_representative(rewriter, *operand);
    }
    g_autofree uint32_t *drive_counts = g_new0(uint32_t, cell_count);
    g_autoptr(GArray) drives = ARRAY_NEW(uint32_t);
    g_autoptr(GArray) signals = ARRAY_NEW(uint32_t);
    for (uint32_t i = 0; i < cell_count; i++) {
        Cell *cell = circuit_get_cell(circuit, i);
        if (cell->type == CELL_SIGNAL) {
            array_push(signals, &i);
        } else if (cell->type == CELL_DRIVE) {
            cell->target = rewriter_find_representative(rewriter, cell->target);
            drive_counts[cell->target] += !cell->is_merged;
            g_array_append_vals(drives, &i, !cell->is_merged);
        }
    }
    uint32_t next = circuit->operands->len;
    FOR_EACH_IN_SPAN(signal, signals, ((Span){0, signals->len})) {
        circuit_get_cell(circuit, signal)->operands = (Span){next, 0};
        next += drive_counts[signal];
    }
    g_array_set_size(circuit->operands, next);
    FOR_EACH_IN_SPAN(drive, drives, ((Span){0, drives->len})) {
        Cell *target = circuit_get_cell(circuit, circuit_get_cell(circuit, drive)->target);
        if (target->type == CELL_SIGNAL) {
            Span *span = &target->operands;
            g_array_index(circuit->operands, uint32_t, span->first + span->count++) = drive;
            target->is_registered |= circuit_get_cell(circuit, drive)->is_registered;
        }
    }
}
