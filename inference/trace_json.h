// Converts the results of a trace to JSON.
#pragma once

#include "inference/trace_search.h"

// Adds "roots", "steps" and "truncated" to `trace`. `roots` is an array of SignalRef.
Status trace_json_add_tree(json_t *trace, const TraceContext *context, const GArray *roots,
                           const TraceTree *tree, TraceDirection direction);

// Adds the same for the ports that a new signal needs from `source` to `target`.
Status trace_json_add_port_chain(json_t *trace, const TraceContext *context,
                                 const HierarchyNode *source, const HierarchyNode *target);

// Returns a name such as "reg2hw.data[3].q". The caller frees it.
char *trace_format_signal(LinkedDesign *design, const SelectPath *path);

// Returns the BLOCK with the index `block` in `unit`.
json_t *trace_json_make_block(const LinkedDesign *design, const LinkedUnit *unit, uint32_t block);
// Returns a BLOCK of the given `kind` for one line of `module` that is in no block.
json_t *trace_json_make_line_block(LinkedDesign *design, ScopeRef module, SourcePosition position,
                                   const char *kind);
// Sets "file", "line" and "text" in `step`.
Status trace_json_set_line(json_t *step, LinkedDesign *design, const LinkedUnit *unit,
                           SourcePosition position);
