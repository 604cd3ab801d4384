// Formats the result of a query. A `top_k` of 0 lists all sites and blocks.
#pragma once

#include "inference/locate.h"

json_t *hits_to_json(Hits *hits, json_t *id, int top_k); // `id` may be NULL
char *hits_to_text(Hits *hits, int top_k, bool has_colors);
// Formats an object like those of hits_to_json. Explanations and confidences are optional.
char *hits_json_to_text(const json_t *result, bool has_colors);
