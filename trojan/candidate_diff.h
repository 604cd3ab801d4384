// Compares a design's Trojan candidates with those of a trusted version. Logic is matched by
// structure, constants, and module and signal names; file names, order and formatting are ignored.
#pragma once

#include "trojan/candidates.h"

// A trusted version, indexed for any number of comparisons. All sets hold hashes.
typedef struct {
    const Circuit *circuit;
    GHashTable *cells;       // with their constant operands
    GHashTable *connections; // cells with all their operands, after copies were merged
    GHashTable *candidates;
    GHashTable *declarations; // to an index in circuit->declarations
    GHashTable *exposures;    // a signal's hash to its least Mixing
} TrustedVersion;

// Borrows `circuit`. `candidates` is the result of trojan_find_candidates.
TrustedVersion *trusted_version_new(const Circuit *circuit, const GArray *candidates);
void trusted_version_free(TrustedVersion *trusted);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TrustedVersion, trusted_version_free)

// Returns the trusted version's declaration of the same name in the same module, or NULL.
const Declaration *trusted_version_find_declaration(const TrustedVersion *trusted,
                                                    const Declaration *declaration);
// Whether `cell` of `circuit` has the same operands in the trusted version.
bool trusted_version_has_connections(const TrustedVersion *trusted, const Circuit *circuit,
                                     uint32_t cell);

// Returns all candidates of `circuit`, with their `change` set.
GArray *trojan_compare_candidates(const Circuit *circuit, const TrustedVersion *trusted);
// Removes from the result of trojan_compare_candidates those that the trusted version also has.
void candidates_remove_trusted(GArray *candidates, const Circuit *circuit,
                               const TrustedVersion *trusted);
