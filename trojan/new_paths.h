// Finds the data paths to an output that a change adds.
#pragma once

#include "trojan/candidate_diff.h"

// A register at least this wide, whose value no output of the trusted version shows, is a secret.
enum { MIN_SECRET_BITS = 32 };

typedef struct {
    const Declaration *source; // an input or a secret
    const Declaration *output;
    uint32_t cell; // the changed cell nearest to the output; 0 if the path is only wires
    Mixing mixing; // less than on any path between the two in the trusted version
} NewPath;

// Returns an array of NewPath, grouped by output. The search takes time linear in the size of the
// two versions; *is_complete is false if that did not suffice.
GArray *new_paths_find(bool *is_complete, const Circuit *circuit, const TrustedVersion *trusted);
// Appends a CANDIDATE_LEAK for each path that shows data of the trusted version.
void new_paths_add_candidates(GArray *candidates, const GArray *paths, const Circuit *circuit,
                              const TrustedVersion *trusted);
