// The rankers that score a snapshot's blocks: the model, its views and the baselines.
#pragma once

#include "trainer/locator/experiment.h"
#include "trainer/locator/term_cache.h"

// The first four have the values of RTLocating's ModelComponent constants.
typedef enum {
    RANKER_TEXT,
    RANKER_LOCAL,
    RANKER_GLIDE,
    RANKER_MODEL,
    RANKER_HYBRID, // BM25 and the text view
    RANKER_BM25,
    RANKER_BM25_SPLIT,
    RANKER_BM25_STEMMED,
    RANKER_LONGEST, // ignores the request
    RANKER_COUNT
} Ranker;
extern const char *const ranker_names[];

typedef unsigned RankerSet; // bit mask: 1 << Ranker

static inline bool rankers_contain(RankerSet rankers, Ranker ranker) {
    return rankers >> ranker & 1U;
}

// Returns the rankers that `locator` can be evaluated with.
RankerSet rankers_get_supported(const Locator *locator);

// Selects the model and the rankers in `names` (NULL-terminated), or all rankers if `names` is
// empty.
Status rankers_parse(RankerSet *rankers, char *const *names);

// Query-independent data that the rankers compute once per snapshot.
typedef struct {
    Design *design;
    BlockVectors blocks;
    InvertedIndex *inverted_index;
    Bm25 *whole_terms, *split_terms, *stems;
} Candidates;

// Return the parts of a design that `rankers` read, except GLIDE's graph, and the last view that
// they score.
DesignParts rankers_get_design_parts(RankerSet rankers, const Locator *locator);
View rankers_get_last_view(RankerSet rankers, const Locator *locator);

// The tokenized block texts of the three BM25 baselines.
typedef struct {
    TermCache *whole_terms, *split_terms, *stems;
} BaselineTerms;

BaselineTerms baseline_terms_new(const Experiment *experiment);
void baseline_terms_clear(BaselineTerms *terms);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BaselineTerms, baseline_terms_clear)

// Builds the indexes of candidates->design for `queries` (NULL-terminated). It uses no device, so a
// worker thread may call it.
void candidates_build_indexes(Candidates *candidates, const Experiment *experiment,
                              RankerSet rankers, const BaselineTerms *terms,
                              const char *const *queries);

// Reads the design, builds its indexes and sets `blocks`. The block embeddings must be ready. Call
// candidates_clear afterwards, even on failure.
Status candidates_read(Candidates *candidates, Experiment *experiment, uint32_t snapshot,
                       RankerSet rankers, const BaselineTerms *terms, const char *query);
void candidates_clear(Candidates *candidates);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Candidates, candidates_clear)

typedef struct {
    const char *text;
    const float *embedding; // text embedding; required only if rankers_need_embedding
} Query;

// Returns whether any of `rankers` reads the query's embedding.
bool rankers_need_embedding(RankerSet rankers, const Locator *locator);

// Fills the rows of `scores` [RANKER_COUNT, block_count] for `rankers`; may overwrite the other
// rows.
Status candidates_score(float *scores, Experiment *experiment, const Candidates *candidates,
                        Query query, RankerSet rankers);

// The parts of candidates_score that use no device. The hybrid ranker reads the rows of BM25, which
// candidates_score_baselines fills, and of the text view.
void candidates_score_baselines(float *scores, const Candidates *candidates, const char *text,
                                RankerSet rankers);
void rankers_score_hybrid(float *scores, size_t block_count);
