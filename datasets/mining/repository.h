// A Git repository's commits as source trees.
#pragma once

#include "rtl/source/sources.h"

// A Repository and its trees are not thread-safe.
typedef struct Repository Repository;

// `path` is a bare repository, or any path in a checkout.
Status repository_open(Repository **out, const char *path);
void repository_close(Repository *repository);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Repository, repository_close)

// The files in `paths` at `revision`, and the RTL below the directories in `paths`. `paths` is
// NULL-terminated and relative to the repository's root; NULL or an empty list selects the whole
// revision. Free the tree before closing the repository.
Status repository_open_sources(SourceTree **out, Repository *repository, const char *revision,
                               char *const *paths);
