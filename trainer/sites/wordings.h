// The ways to word a site request: the query variants, and two that stand in for real issues.
#pragma once

#include "base/random.h"
#include "features/ranker/query_variant.h"
#include "trainer/sites/site_corpus.h"

typedef enum {
    WORDING_WHOLE = QUERY_VARIANT_WHOLE,
    WORDING_SUBJECT = QUERY_VARIANT_SUBJECT,
    WORDING_SYMPTOM = QUERY_VARIANT_SYMPTOM,
    WORDING_NOISY,     // followed by another request's body and a generated log
    WORDING_UNRELATED, // another project's request, so that no site is right
} Wording;
extern const char *const wording_names[]; // NULL-terminated

// Returns NULL if `request` has no such wording. The caller frees the result.
char *wording_make_text(Wording wording, const SiteCorpus *corpus, const SiteRequest *request,
                        Random *random);

// Returns a generator that depends only on `parent` and on the request's ID.
Random wording_fork_random(Random parent, const Request *request);
