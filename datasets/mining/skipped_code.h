// Applies the setting `skip` to code that the paths of the mined files do not reveal.
#pragma once

#include "datasets/mining/git.h"
#include "datasets/mining/layout.h"
#include "rtl/design/design.h"

// Whether the content of `blob` is of a class that `layout` skips. False if it cannot be read.
bool skipped_code_matches_blob(Repository *repository, const Layout *layout, const git_oid *blob);

// Removes the blocks that mined files include from skipped vendored directories, and their edges.
void skipped_code_remove_includes(Design *design, const Layout *layout);
