// Splits designs for training and evaluation. A Trojan and its copies are always in the same split.
#pragma once

#include "base/random.h"
#include "datasets/trojan_corpus/corpus.h"

// Returns `split_count` arrays of borrowed LabeledDesign pointers, sized by `fractions`.
GPtrArray *split_by_fractions(const GPtrArray *designs, const double *fractions, int split_count,
                              Random random);

// Returns one split per Trojan family, sorted by name. A clean design joins its own family's
// Trojans, or else the first Trojan that it hosts; the remaining families are assigned round-robin.
GPtrArray *split_by_family(const GPtrArray *designs);
// Returns the Trojan family of one result of split_by_family.
const char *split_get_family(const GPtrArray *split);

// Concatenates all `splits` except the one at `excluded_index`.
GPtrArray *split_merge_except(const GPtrArray *splits, guint excluded_index);
// Returns the designs that have `role`.
GPtrArray *split_select_role(const GPtrArray *designs, DesignRole role);
// Returns a new array with the elements of `first`, then those of `second`.
GPtrArray *split_concatenate(const GPtrArray *first, const GPtrArray *second);
guint split_count_infected(const GPtrArray *designs);
