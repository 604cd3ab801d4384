// A corpus config: the repositories to mine, each with its role and its mining settings.
#pragma once

#include "datasets/mining/settings.h"

// In the order of mining, so that a duplicate is dropped from training and not from evaluation.
typedef enum { CORPUS_TEST, CORPUS_VALIDATION, CORPUS_SPLIT, CORPUS_TRAIN } CorpusRole;

typedef struct {
    MiningSettings settings; // first, so that the offsets of mining_fields apply
    char *name;              // of its clone's directory, and of its dataset's
    char *url, *license;
    CorpusRole role;
} CorpusRepository;

// Sets *repositories to an array of CorpusRepository pointers, by role and then in the file's
// order. `overrides` (NULL-terminated) apply to each of them.
Status corpus_config_load(GPtrArray **repositories, const char *path, char *const *overrides);
