// Traverses a syntax tree to collect its blocks and declare its names.
#pragma once

#include "rtl/symbols/unit.h"

// A block as parsed in one preprocessor configuration.
typedef struct {
    const Syntax *node;
    SourceRange range;
    BlockKind kind;
    const char *module;
    uint32_t scope;
    uint32_t block; // index into Unit.blocks; set when variants are merged
    uint32_t generate_branch;
    const ParsedConfig *config;
    uint32_t guard; // index into SymbolTable.guards
} BlockVariant;

// Appends a BlockVariant to `block_variants` for each block. They point into `config`.
void outline_collect_blocks(GArray *block_variants, Unit *unit, const ParsedConfig *config);
