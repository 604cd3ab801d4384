// Internal interface for rewriting a circuit before its `users` are computed.
#pragma once

#include "trojan/circuit.h"

typedef struct {
    Circuit *circuit;
    GArray *representatives; // of uint32_t: a union-find forest over the cells
} Rewriter;

Rewriter rewriter_new(Circuit *circuit);
void rewriter_clear(Rewriter *rewriter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rewriter, rewriter_clear)

static inline bool circuit_is_in_use(const Circuit *circuit, uint32_t cell, uint8_t type) {
    return circuit_get_cell(circuit, cell)->type == type &&
           !circuit_get_cell(circuit, cell)->is_merged;
}

uint32_t rewriter_find_representative(Rewriter *rewriter, uint32_t cell);
// Replaces the cell `index` by `into`, from the next commit on.
void rewriter_merge_cell(Rewriter *rewriter, uint32_t index, uint32_t into);
// Appends `cell`, at the source location of `origin`.
uint32_t rewriter_add_cell(Rewriter *rewriter, uint32_t origin, Cell cell, const uint32_t *operands,
                           uint32_t operand_count);
// Applies the merges, and sets each signal's operands to its drives.
void rewriter_commit(Rewriter *rewriter);

// These commit their changes, and return whether there were any.
// split_structs.c: redirects the reads of an assigned member from the struct to that member.
bool split_structs(Rewriter *rewriter);
// normalize.c: turns masks into multiplexers, and disguised comparisons into comparisons.
bool normalize_operators(Rewriter *rewriter);
