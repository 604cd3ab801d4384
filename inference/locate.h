// Ranks a design's sites and blocks for change requests.
#pragma once

#include "inference/request.h"
#include "models/locator/locator.h"
#include "models/locator/site_prediction.h"

typedef struct {
    const char *model;
    DeviceChoice device;    // DEVICE_AUTO means the CPU
    BlockKindMask kinds;    // the kinds to list; 0 means those that the model was trained on
    const char *repository; // NULL means the repository that contains the working directory
    char *const *defines;   // see FrontendOptions.defines
    char *const *include_directories; // for files on disk; NULL-terminated, or NULL
    char *const *exclude;             // see path_matches_patterns
    const Unread *list_gaps;          // sources that the file lists skipped; may be NULL
    bool no_cache;
} SearchOptions;

// A loaded model with its parse and embedding caches.
typedef struct Search Search;

Status search_open(Search **out, const SearchOptions *options);
void search_close(Search *search);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Search, search_close)

typedef struct {
    const char *request;
    const char *revision; // NULL reads the working tree
    char *const *paths;   // NULL-terminated; an empty list means all files
} Query;

// `search` owns the design, `unread` and the inverted index, which are valid until its next query.
typedef struct {
    Search *search;
    const Design *design;
    const Unread *unread; // what the ranking does not cover
    ParsedRequest request;
    SitePrediction prediction;  // for sites_select
    double site_confidence;     // NaN if a citation changed the sites
    GHashTable *template_paths; // from a generated file's path to its source's; owned by `search`
    float *scores;              // [design->block_count]
    uint32_t *order;            // [count]: the blocks of the requested kinds, by descending score
    uint32_t count;
    // See models/locator/confidence.h. NaN if the model has no confidence estimate, or if a kind
    // filter or a citation changed its ranking.
    double confidence;
    ScoreTerms *score_terms; // [design->block_count], or NULL
    float *site_terms;       // [design->block_count]: added to `scores`; or NULL
    float *citation_bonuses; // [design->block_count]: added to `scores`; or NULL
    bool has_semantic_score; // whether the model has a text encoder for that term
    bool has_view_weights;
    float view_weights[VIEW_COUNT]; // from RTLocating's router
} Hits;

const InvertedIndex *hits_get_inverted_index(Hits *hits);

void hits_clear(Hits *hits);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Hits, hits_clear)

Status search_locate(Hits *hits, Search *search, Query query);

// Ranks the sites that complete the change in query.request, a unified diff, and adds them to the
// JSON object `result`; see diff_sites_add_json.
Status search_locate_diff(json_t *result, Search *search, Query query, int top_k);
