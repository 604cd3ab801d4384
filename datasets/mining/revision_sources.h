// The earlier version of files in a checkout.
#pragma once

#include "datasets/mining/repository.h"

// Opens the checkout that holds the first of `paths`, which are on disk, and those of them that
// exist at `revision`. Free *out before closing *repository, even on failure.
Status revision_open_sources(SourceTree **out, Repository **repository, const char *revision,
                             char *const *paths);
