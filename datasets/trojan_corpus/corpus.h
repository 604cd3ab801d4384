// Lists and labels the designs to train on: a Trojan set, and extra clean IPs from elsewhere.
//
// A set has clean_data/FAMILY/DESIGN/ and ht_data/FAMILY/DESIGN/, at its root or under rtl/. The
// directory names determine labels and splits, and are never model inputs.
#pragma once

#include "base/error.h"

#include <glib.h>

typedef enum {
    DESIGN_TROJAN_SET, // belongs to the Trojan set
    DESIGN_EXTRA,      // an extra clean IP for training
    DESIGN_HELD_OUT,   // a clean IP that is used only to count false positives
} DesignRole;

typedef struct DesignAnalysis DesignAnalysis; // opaque here; the trainer defines it

typedef struct {
    char *name, *path;
    DesignRole role;
    bool is_infected;
    char *host; // the name of its FAMILY directory; "" outside the set
    // An infected design named HOST-FAMILY-ID contains a copy of FAMILY's Trojan ID.
    char *family;
    char *group;                    // equal for a Trojan and its copies
    const DesignAnalysis *analysis; // borrowed; NULL until the design is analyzed
} LabeledDesign;

typedef struct {
    const char *set_directory;   // the Trojan set's directory
    const char *root;            // base directory of the patterns; "" for no extra IPs
    char *const *extra_patterns; // NULL-terminated glob patterns; each match is one design
    char *const
        *held_out_patterns; // likewise; a design that overlaps one of these is not trained on
} CorpusSources;

// Sets *out to an array of LabeledDesign, in an order that depends only on their names.
Status corpus_list_designs(GPtrArray **out, CorpusSources sources);
// Hashes the names, labels and file contents of `designs`. The caller frees *hash.
Status corpus_compute_hash(char **hash, const GPtrArray *designs);
