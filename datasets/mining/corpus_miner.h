// Mines the repositories of a corpus config into one dataset each, without duplicates across them.
#pragma once

#include "base/error.h"

typedef struct {
    const char *config_path;
    char *const *overrides;      // NULL-terminated
    char *const *training_names; // NULL-terminated: the training repositories to mine; NULL for all
    const char *clone_directory, *output_directory;
    int thread_count;
} CorpusJob;

// Checks every clone before it mines any, and keeps each dataset that is up to date.
Status corpus_miner_build_datasets(const CorpusJob *job);
