// Identifies CICFlowMeter's columns across its releases, which abbreviate and order the words of a
// name differently: "Total Length of Fwd Packets", "TotLen Fwd Pkts", "Fwd Packets Length Total".
#pragma once

#include <stdint.h>

// Returns an ID that all spellings of one column share, or 0 if `key` (from column_make_key) is not
// in CICFlowMeter's vocabulary.
uint64_t flow_schema_identify_column(const char *key);
