// Explains a site's rank with evidence that a user can verify.
#pragma once

#include "base/json.h"
#include "features/sites/site_evidence.h"
#include "features/sites/site_selection.h"

// Returns the request's words that the site's code or comments contain, whole or abbreviated.
WordMask site_find_matched_words(const Site *site, const SiteEvidence *evidence);

// Adds to `object`, the JSON of sites[rank]: "matches", its matched words by descending weight; and
// "shares": {"name", "file", "line"}, if it has an uncommon name in common with a better site.
void site_add_explanation(json_t *object, const Site *sites, uint32_t rank,
                          const SiteEvidence *evidence);
