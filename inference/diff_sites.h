// The result of `locate --diff`.
#pragma once

#include "features/sites/diff_parser.h"
#include "features/sites/site_index.h"
#include "rtl/design/unread.h"

// Returns the names of the RTL files that `diff` changes, as a request would mention them. The
// caller frees the text.
char *diff_sites_list_files(const Diff *diff);

// Adds "sites", an empty "results" and "unread" to `result`. `template_paths` maps a generated
// file's path to its source's. A `top_k` of 0 lists all sites.
Status diff_sites_add_json(json_t *result, const Diff *diff, const SiteIndex *index,
                           GHashTable *template_paths, const Unread *design_gaps, int top_k);
