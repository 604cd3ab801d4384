#include "models/locator/diff_ranker.h"

#include <math.h>
#include <string.h>

enum { MAX_CANDIDATE_COUNT = 3072 };

DiffWeights diff_ranker_get_builtin_weights(void) {
    static const unsigned char bytes[] = {
#embed "../weights/diff/weights.f32"
    };
    DiffWeights weights;
    static_assert(sizeof bytes == sizeof weights);
    memcpy(&weights, bytes, sizeof weights);
    return weights;
}

void diff_ranker_score_row(float *logits, float *hidden, const DiffWeights *weights,
                           const float *features) {
    float sums[DIFF_HIDDEN_SIZE];
    memcpy(sums, weights->input[DIFF_FEATURE_COUNT], sizeof sums);
    for (int i = 0; i < DIFF_FEATURE_COUNT; i++) {
        if (features[i] != 0) {
            for (int j = 0; j < DIFF_HIDDEN_SIZE; j++) {
                sums[j] += features[i] * weights->input[i][j];
            }
        }
    }
    memset(logits, 0, TOUCH_COUNT * sizeof *logits);
    for (int j = 0; j < DIFF_HIDDEN_SIZE; j++) {
        hidden[j] = MAX(sums[j], 0);
        for (Touch touch = 0; touch < TOUCH_COUNT; touch++) {
            logits[touch] += hidden[j] * weights->output[touch][j];
        }
    }
}

static int compare_shares(const void *first, const void *second) {
    float a = item_shares_get_total(first);
    float b = item_shares_get_total(second);
    return (a < b) - (a > b);
}

static int compare_items(const void *first, const void *second) {
    uint32_t a = ((const ItemShares *)first)->item;
    uint32_t b = ((const ItemShares *)second)->item;
    return (a > b) - (a < b);
}

GArray *diff_ranker_select_sites(const SiteIndex *index, GArray *logits, uint32_t max_count) {
    ItemShares *items = (ItemShares *)logits->data;
    size_t value_count = (size_t)logits->len * TOUCH_COUNT;
    float max_logit = -INFINITY;
    double sum = 0;
    for (size_t i = 0; i < value_count; i++) {
        max_logit = MAX(max_logit, items[i / TOUCH_COUNT].shares[i % TOUCH_COUNT]);
    }
    for (size_t i = 0; i < value_count; i++) {
        float *share = &items[i / TOUCH_COUNT].shares[i % TOUCH_COUNT];
        *share = expf(*share - max_logit);
        sum += *share;
    }
    for (size_t i = 0; i < value_count; i++) {
        items[i / TOUCH_COUNT].shares[i % TOUCH_COUNT] /= (float)sum;
    }
    if (logits->len > MAX_CANDIDATE_COUNT) {
        g_array_sort(logits, compare_shares);
        g_array_sort(g_array_set_size(logits, MAX_CANDIDATE_COUNT), compare_items);
    }
    return sites_select(index, (const ItemShares *)logits->data, logits->len, max_count);
}

typedef struct {
    const DiffWeights *weights;
    GArray *logits;
    GArray *stale_rows; // of guint: indices into `logits`
    double total;       // of the exponentials of `logits`
} RowScorer;

static void add_logits(void *state, const DiffRow *row) {
    RowScorer *scorer = state;
    ItemShares item = {row->item, .file = row->file};
    float hidden[DIFF_HIDDEN_SIZE];
    diff_ranker_score_row(item.shares, hidden, scorer->weights, row->features);
    for (Touch touch = 0; touch < TOUCH_COUNT; touch++) {
        scorer->total += exp((double)item.shares[touch]);
    }
    if (row->ends_stale_instance) {
        g_array_append_val(scorer->stale_rows, scorer->logits->len);
    }
    g_array_append_val(scorer->logits, item);
}

GArray *diff_ranker_rank_sites(const DiffWeights *weights, const SiteIndex *index,
                               const GArray *changed_files, uint32_t max_count) {
    g_autoptr(GArray) logits = g_array_new(FALSE, FALSE, sizeof(ItemShares));
    g_autoptr(GArray) stale_rows = g_array_new(FALSE, FALSE, sizeof(guint));
    RowScorer scorer = {weights, logits, stale_rows, 0};
    diff_visit_rows(index, changed_files, add_logits, &scorer);
    // An instance must follow its module's ports. Too few commits show this for the network to
    // learn it, so such instances together get as much probability as all other items.
    for (guint i = 0; i < stale_rows->len; i++) {
        float *logit = &g_array_index(logits, ItemShares, g_array_index(stale_rows, guint, i))
                            .shares[TOUCH_INSERT_AFTER];
        *logit = MAX(*logit, (float)log(scorer.total / stale_rows->len));
    }
    return diff_ranker_select_sites(index, logits, max_count);
}
