// Reads references in Git's reftable format, which libgit2 1.9 does not support:
// https://git-scm.com/docs/reftable
#pragma once

#include "base/error.h"

#include <git2.h>

typedef struct {
    char *symbolic_target; // NULL for a direct reference
    git_oid id;
} ReferenceValue;

// Returns an empty table from reference name to ReferenceValue.
GHashTable *reftable_references_new(void);

// Applies the additions and deletions in one table file to `references`.
Status reftable_parse(GHashTable *references, const uint8_t *bytes, size_t size);

// Makes `git` resolve references from its reftable directories. Reflogs are not read.
Status reftable_attach(git_repository *git);
