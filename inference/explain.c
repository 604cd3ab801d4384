#include "inference/explain.h"

#include "features/ranker/query_scores.h"
#include "features/ranking.h"

enum { MAX_LINES = 3, MAX_WORDS = 6 };

// One of the request's distinct stems.
typedef struct {
    char *word; // lowercased first occurrence in the request
    uint64_t stem;
    double idf;
} Keyword;

struct Explainer {
    const InvertedIndex *index;
    GArray *keywords; // of Keyword, by descending IDF
    float *line_scores;
};

static gint compare_idf_descending(gconstpointer a, gconstpointer b) {
    double first = ((const Keyword *)a)->idf;
    double second = ((const Keyword *)b)->idf;
    return (first < second) - (first > second);
}

static void keyword_clear(gpointer keyword) {
    g_free(((Keyword *)keyword)->word);
}

Explainer *explainer_new(const InvertedIndex *index, const char *request) {
    g_auto(Terms) terms = terms_new();
    terms_extract(&terms, request);
    Explainer *explainer = g_new(Explainer, 1);
    *explainer = (Explainer){index, g_array_new(FALSE, FALSE, sizeof(Keyword)), NULL};
    query_scores_compute(&explainer->line_scores, index,
                         &(ScoreSpec){FIELD_LINE, TERMS_STEMS, .presence_only = true}, 1, &terms,
                         1);
    g_array_set_clear_func(explainer->keywords, keyword_clear);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    for (Word word; word_scan_next(&word, &request, WORDS_SPLIT);) {
        Keyword keyword = {.stem = terms_hash_stem(word)};
        double code_idf = inverted_index_compute_idf(index, FIELD_CODE, TERMS_STEMS, keyword.stem);
        double comment_idf =
            inverted_index_compute_idf(index, FIELD_COMMENTS, TERMS_STEMS, keyword.stem);
        keyword.idf = code_idf > 0 ? code_idf : comment_idf / 2;
        if (keyword.idf > 0 &&
            g_hash_table_add(seen, g_memdup2(&keyword.stem, sizeof keyword.stem))) {
            keyword.word = g_ascii_strdown(word.start, (gssize)word.length);
            g_array_append_val(explainer->keywords, keyword);
        }
    }
    g_array_sort(explainer->keywords, compare_idf_descending);
    return explainer;
}

void explainer_free(Explainer *explainer) {
    g_array_unref(explainer->keywords);
    g_free(explainer->line_scores);
    g_free(explainer);
}

static void find_best_lines(GArray *lines, const Explainer *explainer, uint32_t block) {
    const uint32_t *first_lines = explainer->index->first_lines;
    const float *scores = explainer->line_scores + first_lines[block];
    uint32_t count = first_lines[block + 1] - first_lines[block];
    g_autofree uint32_t *order = g_new(uint32_t, count);
    g_autofree bool *selected = g_new0(bool, count);
    ranking_sort_indices(order, scores, count);
    for (uint32_t rank = 0; rank < MIN(count, MAX_LINES); rank++) {
        selected[order[rank]] =
            count <= MAX_LINES || rank == 0 || scores[order[rank]] > scores[order[0]] / 2;
    }
    for (uint32_t line = 0; line < count; line++) {
        if (selected[line]) {
            g_array_append_val(lines, line);
        }
    }
}

// Returns the set of the stem hashes in the code and comments of `block`.
static GHashTable *collect_block_stems(const Block *block) {
    g_autofree char *text = g_strjoin("\n", block->text, block->comment, NULL);
    g_auto(Terms) terms = terms_new();
    terms_extract(&terms, text);
    const GArray *hashes = terms.by_kind[TERMS_STEMS];
    GHashTable *stems = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < hashes->len; i++) {
        g_hash_table_add(stems, GSIZE_TO_POINTER(g_array_index(hashes, uint64_t, i)));
    }
    return stems;
}

bool block_matches_request(const Block *block, const char *request) {
    g_autoptr(GHashTable) block_stems = collect_block_stems(block);
    g_auto(Terms) request_terms = terms_new();
    terms_extract(&request_terms, request);
    const GArray *stems = request_terms.by_kind[TERMS_STEMS];
    for (guint i = 0; i < stems->len; i++) {
        if (g_hash_table_contains(block_stems,
                                  GSIZE_TO_POINTER(g_array_index(stems, uint64_t, i)))) {
            return true;
        }
    }
    return false;
}

static void find_matched_words(GPtrArray *words, const Explainer *explainer, const Block *block) {
    g_autoptr(GHashTable) stems = collect_block_stems(block);
    for (guint i = 0; i < explainer->keywords->len && words->len < MAX_WORDS; i++) {
        Keyword keyword = g_array_index(explainer->keywords, Keyword, i);
        if (g_hash_table_contains(stems, GSIZE_TO_POINTER(keyword.stem))) {
            g_ptr_array_add(words, keyword.word);
        }
    }
}

static void append_unique(GArray *blocks, uint32_t block) {
    for (guint i = 0; i < blocks->len; i++) {
        if (g_array_index(blocks, uint32_t, i) == block) {
            return;
        }
    }
    g_array_append_val(blocks, block);
}

Explanation explainer_explain_block(const Explainer *explainer, uint32_t block) {
    const Design *design = explainer->index->design;
    Explanation explanation = {g_array_new(FALSE, FALSE, sizeof(uint32_t)), g_ptr_array_new(),
                               g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                               g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    find_best_lines(explanation.lines, explainer, block);
    find_matched_words(explanation.words, explainer, &design->blocks[block]);
    for (uint32_t i = 0; i < design->edge_count; i++) {
        Edge edge = design->edges[i];
        if (edge.role != ROLE_CLOCK && edge.role != ROLE_RESET &&
            (edge.to == block || edge.from == block)) {
            append_unique(edge.to == block ? explanation.drivers : explanation.readers,
                          edge.to == block ? edge.from : edge.to);
        }
    }
    return explanation;
}

void explanation_clear(Explanation *explanation) {
    g_array_unref(explanation->lines);
    g_ptr_array_unref(explanation->words);
    g_array_unref(explanation->drivers);
    g_array_unref(explanation->readers);
}
