// Describes the logic around each candidate.
#pragma once

#include "trojan/candidates.h"

// Sets the `context` of each TrojanCandidate.
void candidates_add_contexts(GArray *candidates, const ConditionGraph *graph);
