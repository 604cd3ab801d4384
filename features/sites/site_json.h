// The JSON form of a site.
#pragma once

#include "base/json.h"
#include "features/sites/site_selection.h"

// Returns {"file", "first_line", "last_line", "action", "score", "kind", "code"}, plus
// "insert_after" for an insertion, and "within": {"line", "text"} for the innermost item above the
// site that encloses it, if there is one. A line's text is cut at 1,000 bytes.
json_t *site_to_json(const Site *site, const SiteIndex *index);
