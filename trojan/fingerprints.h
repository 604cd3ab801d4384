// Identifies a finding across edits elsewhere: by its module, the tokens of its statement, and the
// values of the constants on its line. File names, line numbers and comments do not count.
#pragma once

#include "trojan/findings.h"

// Returns one fingerprint per Finding. The caller frees the array.
uint64_t *findings_compute_fingerprints(const Circuit *circuit, const GArray *findings);
