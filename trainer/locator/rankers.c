#include "trainer/locator/rankers.h"

#include "trainer/locator/settings.h"

#include <math.h>
#include <string.h>

const char *const ranker_names[] = {"text", "local",      "glide",        "model",   "hybrid",
                                    "bm25", "bm25_split", "bm25_stemmed", "longest", NULL};

enum {
    ALL_RANKERS = (1U << RANKER_COUNT) - 1,
    VIEW_MASK = (1U << VIEW_COUNT) - 1,
    MODEL_MASK = 1U << RANKER_MODEL,
    HYBRID_MASK = 1U << RANKER_HYBRID,
    WHOLE_TERM_MASK = HYBRID_MASK | 1U << RANKER_BM25,
    LEXICAL_MASK = WHOLE_TERM_MASK | 1U << RANKER_BM25_SPLIT | 1U << RANKER_BM25_STEMMED
};

RankerSet rankers_get_supported(const Locator *locator) {
    return ALL_RANKERS &
           ~(locator_config_has_component(&locator->config, COMPONENT_ROUTER) ? 0 : VIEW_MASK) &
           ~(locator->text ? 0 : HYBRID_MASK);
}

Status rankers_parse(RankerSet *rankers, char *const *names) {
    TRY(choices_parse(rankers, "rankers", names, ranker_names));
    *rankers |= *names ? MODEL_MASK : ALL_RANKERS;
    return STATUS_OK;
}

bool rankers_need_embedding(RankerSet rankers, const Locator *locator) {
    return locator->text && rankers & (VIEW_MASK | MODEL_MASK | HYBRID_MASK);
}

BaselineTerms baseline_terms_new(const Experiment *experiment) {
    enum { BUDGET_BYTES = 32 << 20 };
    uint32_t count = experiment_count_texts(experiment);
    return (BaselineTerms){term_cache_new(count, BUDGET_BYTES, WORDS_WHOLE, NULL),
                           term_cache_new(count, BUDGET_BYTES, WORDS_SPLIT, NULL),
                           term_cache_new(count, BUDGET_BYTES, WORDS_SPLIT, terms_hash_stem)};
}

void baseline_terms_clear(BaselineTerms *terms) {
    term_cache_free(terms->whole_terms);
    term_cache_free(terms->split_terms);
    term_cache_free(terms->stems);
}

View rankers_get_last_view(RankerSet rankers, const Locator *locator) {
    if (rankers_contain(rankers, RANKER_GLIDE) || rankers & MODEL_MASK) {
        return locator_get_last_view(locator);
    }
    return rankers_contain(rankers, RANKER_LOCAL) ? VIEW_LOCAL : VIEW_TEXT;
}

static bool needs_features(RankerSet rankers, const Locator *locator) {
    return locator->cascade && rankers & MODEL_MASK;
}

DesignParts rankers_get_design_parts(RankerSet rankers, const Locator *locator) {
    return (needs_features(rankers, locator) ? DESIGN_TEXTS | DESIGN_DTG : 0) |
           (rankers & LEXICAL_MASK ? DESIGN_TEXTS : 0);
}

void candidates_build_indexes(Candidates *candidates, const Experiment *experiment,
                              RankerSet rankers, const BaselineTerms *terms,
                              const char *const *queries) {
    const Design *design = candidates->design;
    if (rankers & WHOLE_TERM_MASK) {
        candidates->whole_terms = term_cache_build_index(terms->whole_terms, design, queries);
    }
    if (rankers_contain(rankers, RANKER_BM25_SPLIT)) {
        candidates->split_terms = term_cache_build_index(terms->split_terms, design, queries);
    }
    if (rankers_contain(rankers, RANKER_BM25_STEMMED)) {
        candidates->stems = term_cache_build_index(terms->stems, design, queries);
    }
    if (needs_features(rankers, experiment->locator)) {
        candidates->inverted_index =
            inverted_index_new_cached(candidates->design, experiment->segment_cache);
    }
}

Status candidates_read(Candidates *candidates, Experiment *experiment, uint32_t snapshot,
                       RankerSet rankers, const BaselineTerms *terms, const char *query) {
    const Locator *locator = experiment->locator;
    View view = rankers_get_last_view(rankers, locator);
    TRY(experiment_read_snapshot(
        &candidates->design, experiment, snapshot,
        rankers_get_design_parts(rankers, locator) |
            (view == VIEW_GLOBAL ? glide_get_design_parts(&locator->glide) : 0)));
    candidates_build_indexes(candidates, experiment, rankers, terms, (const char *[]){query, NULL});
    return rankers_need_embedding(rankers, locator)
               ? experiment_get_block_embeddings(&candidates->blocks, experiment,
                                                 candidates->design, view)
               : STATUS_OK;
}

void candidates_clear(Candidates *candidates) {
    g_clear_pointer(&candidates->inverted_index, inverted_index_free);
    g_clear_pointer(&candidates->design, design_free);
    g_clear_pointer(&candidates->whole_terms, bm25_free);
    g_clear_pointer(&candidates->split_terms, bm25_free);
    g_clear_pointer(&candidates->stems, bm25_free);
    block_vectors_clear(&candidates->blocks);
}

// Adds min-max normalized `scores` to `sums`.
static void add_normalized_scores(float *sums, const float *scores, size_t count) {
    float min_score = INFINITY;
    float max_score = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        min_score = fminf(min_score, scores[i]);
        max_score = fmaxf(max_score, scores[i]);
    }
    for (size_t i = 0; max_score > min_score && i < count; i++) {
        sums[i] += (scores[i] - min_score) / (max_score - min_score);
    }
}

void rankers_score_hybrid(float *scores, size_t block_count) {
    float *hybrid = memset(scores + RANKER_HYBRID * block_count, 0, block_count * sizeof *scores);
    add_normalized_scores(hybrid, scores + RANKER_BM25 * block_count, block_count);
    add_normalized_scores(hybrid, scores + RANKER_TEXT * block_count, block_count);
}

void candidates_score_baselines(float *scores, const Candidates *candidates, const char *text,
                                RankerSet rankers) {
    size_t block_count = candidates->design->block_count;
    if (rankers & WHOLE_TERM_MASK) {
        bm25_score_query(scores + RANKER_BM25 * block_count, candidates->whole_terms, text);
    }
    if (rankers_contain(rankers, RANKER_BM25_SPLIT)) {
        bm25_score_query(scores + RANKER_BM25_SPLIT * block_count, candidates->split_terms, text);
    }
    if (rankers_contain(rankers, RANKER_BM25_STEMMED)) {
        bm25_score_distinct_terms(scores + RANKER_BM25_STEMMED * block_count, candidates->stems,
                                  text);
    }
    for (size_t i = 0; rankers_contain(rankers, RANKER_LONGEST) && i < block_count; i++) {
        const Block *block = &candidates->design->blocks[i];
        scores[RANKER_LONGEST * block_count + i] = (float)(block->last_line - block->first_line);
    }
}

Status candidates_score(float *scores, Experiment *experiment, const Candidates *candidates,
                        Query query, RankerSet rankers) {
    const Locator *locator = experiment->locator;
    size_t block_count = candidates->design->block_count;
    float *model_scores = scores + RANKER_MODEL * block_count;
    if (rankers_need_embedding(rankers, locator)) {
        TRY(locator_compute_evidence(scores, experiment->tape, locator, &candidates->blocks,
                                     query.embedding));
    }
    if (rankers & MODEL_MASK) {
        TRY(locator->cascade
                ? cascade_score_blocks((CascadeOutput){.scores = model_scores}, experiment->tape,
                                       locator->cascade, candidates->inverted_index, query.text)
                : locator_fuse_scores(model_scores, experiment->tape, locator, scores,
                                      (int)block_count, query.embedding));
    }
    candidates_score_baselines(scores, candidates, query.text, rankers);
    if (rankers & HYBRID_MASK) {
        rankers_score_hybrid(scores, block_count);
    }
    return STATUS_OK;
}
