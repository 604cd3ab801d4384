// Translates bit and element indices between two connected signals, such as the sides of a port.
#pragma once

#include "rtl/graph/select_path.h"
#include "rtl/symbols/fold.h"

// `source` overlaps `from`, which is connected to `to`. Returns the part of `to` that `source`
// reaches. An index is translated only if the result holds for all parameter values.
SelectPath index_mapping_translate(FoldContext *context, const SelectPath *source,
                                   const SelectPath *from, const SelectPath *to);

// Returns the type of `path`, which must not end in a slice.
uint32_t index_mapping_get_type(FoldContext *context, const SelectPath *path);

// Returns the width of `path` in bits, or 0 unless it is the same for all parameter values.
int64_t index_mapping_get_width(FoldContext *context, const SelectPath *path);

// Narrows *vector, a whole net, to the `width` bits above its `offset` least significant bits.
// Returns false, and leaves it unchanged, if their indices are unknown.
bool index_mapping_select_bits(SelectPath *vector, FoldContext *context, int64_t offset,
                               int64_t width);
