// A block's code, comments and defined names, parsed from its text alone so that a dataset need not
// store them.
#pragma once

#include "rtl/design/design.h"

typedef struct {
    GString *code;          // the text with comments blanked out; line numbers are preserved
    GString *comments;      // leading, embedded and trailing comments
    GString *defined_names; // the names that the block drives or declares, one per line
    int branch_count, assignment_count;
    bool has_case;
} BlockFields;

BlockFields block_fields_new(void);
void block_fields_clear(BlockFields *fields);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BlockFields, block_fields_clear)

// Overwrites `fields` with those of `block`.
void block_fields_parse(BlockFields *fields, const Block *block);
