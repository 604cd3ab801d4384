// Generated add-only requests, which history has few of: a name's lines are deleted from a design,
// and the request asks to add that name. They teach where a new entry goes among its siblings.
#pragma once

#include "base/random.h"
#include "trainer/sites/site_corpus.h"

// Draws names of the design of `source` until one can be deleted, and visits the request to add it.
// After a bounded number of draws it gives up, and visits nothing.
Status generated_addition_visit(const SiteRequest *source, Random *random, SiteRequestVisitor visit,
                                void *state);
