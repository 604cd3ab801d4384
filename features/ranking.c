// Argsort, trec_eval's metrics, and a cluster bootstrap.
#include "features/ranking.h"

#include "base/random.h"
#include "datasets/tabular/radix_sort.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINE_BUDGET = 200,
    RESAMPLE_COUNT = 10000,
    TAIL_COUNT = RESAMPLE_COUNT / 40,
    BOOTSTRAP_SEED = 1
};

const char *const metric_names[] = {"mrr",   "map",   "recall@1", "recall@5",        "recall@10",
                                    "hit@1", "hit@5", "hit@10",   "recall@200lines", NULL};
static_assert(G_N_ELEMENTS(metric_names) == METRIC_COUNT + 1);

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_indices(const void *left, const void *right) {
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

void ranking_sort_indices(uint32_t *order, const float *scores, uint32_t count) {
    // A key is a score, complemented for descending order, above its index. NaN sorts last.
    g_autofree uint64_t *keys = g_new(uint64_t, 2 * (size_t)count + 1);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t score_key = isnan(scores[i]) ? UINT32_MAX : ~radix_encode_float(scores[i]);
        keys[i] = (uint64_t)score_key << 32 | i;
    }
    const uint64_t *sorted = radix_sort(keys, keys + count, (int)count, 32, 32);
    for (uint32_t i = 0; i < count; i++) {
        order[i] = (uint32_t)sorted[i];
    }
}

double ranking_compute_reciprocal_rank(const uint32_t *order, uint32_t count,
                                       const uint32_t *relevant, uint32_t relevant_count) {
    for (uint32_t rank = 1; rank <= count; rank++) {
        if (bsearch(&order[rank - 1], relevant, relevant_count, sizeof *relevant,
                    compare_indices)) {
            return 1.0 / rank;
        }
    }
    return 0;
}

uint32_t ranking_find_relevant_ranks(uint32_t *ranks, const Design *design, const uint32_t *order,
                                     const uint32_t *relevant, uint32_t relevant_count) {
    uint32_t found = 0;
    uint32_t within_budget_count = 0;
    uint64_t lines_read = 0;
    for (uint32_t rank = 1; rank <= design->block_count && found < relevant_count; rank++) {
        const Block *block = &design->blocks[order[rank - 1]];
        lines_read += block->last_line - block->first_line + 1;
        const uint32_t *match =
            bsearch(&order[rank - 1], relevant, relevant_count, sizeof *relevant, compare_indices);
        if (match) {
            ranks[match - relevant] = rank;
            found++;
            within_budget_count += lines_read <= LINE_BUDGET;
        }
    }
    return within_budget_count;
}

Metrics ranking_compute_metrics(const uint32_t *ranks, uint32_t count,
                                uint32_t within_budget_count) {
    static const uint32_t cutoffs[] = {1, 5, 10};
    Metrics metrics = {0};
    if (count == 0) {
        return metrics;
    }
    g_autofree uint32_t *sorted = g_memdup2(ranks, count * sizeof *ranks);
    qsort(sorted, count, sizeof *sorted, compare_indices);
    double *values = metrics.values;
    for (uint32_t found = 0; found < count; found++) {
        double recall = (found + 1.0) / count;
        values[METRIC_MAP] += recall / sorted[found];
        for (size_t i = 0; i < G_N_ELEMENTS(cutoffs); i++) {
            if (sorted[found] <= cutoffs[i]) {
                values[METRIC_RECALL_1 + i] = recall;
                values[METRIC_HIT_1 + i] = 1;
            }
        }
    }
    values[METRIC_MRR] = 1.0 / sorted[0];
    values[METRIC_RECALL_200_LINES] = (double)within_budget_count / count;
    return metrics;
}

typedef struct {
    const char *name;
    double sum, count;
} GroupTotal;

static int compare_groups(const void *left, const void *right) {
    return strcmp(((const GroupTotal *)left)->name, ((const GroupTotal *)right)->name);
}

static int compare_doubles(const void *left, const void *right) {
    return COMPARE(*(const double *)left, *(const double *)right);
}

// Sums `values` by group and returns the group count. Groups are sorted by name, so the interval
// does not depend on the order of the requests.
static size_t sum_by_group(GroupTotal *totals, const double *values, const char *const *groups,
                           size_t count) {
    for (size_t i = 0; i < count; i++) {
        totals[i] = (GroupTotal){groups[i], values[i], 1};
    }
    qsort(totals, count, sizeof *totals, compare_groups);
    size_t last = 0;
    for (size_t i = 1; i < count; i++) {
        if (compare_groups(&totals[last], &totals[i]) == 0) {
            totals[last].sum += totals[i].sum;
            totals[last].count++;
        } else {
            totals[++last] = totals[i];
        }
    }
    return last + 1;
}

Interval ranking_bootstrap_interval(const double *values, const char *const *groups, size_t count) {
    g_autofree GroupTotal *totals = g_new(GroupTotal, count);
    size_t group_count = count ? sum_by_group(totals, values, groups, count) : 0;
    if (group_count < 2) {
        return (Interval){NAN, NAN};
    }
    g_autofree double *means = g_new(double, RESAMPLE_COUNT);
    Random random = {BOOTSTRAP_SEED};
    for (size_t resample = 0; resample < RESAMPLE_COUNT; resample++) {
        GroupTotal pooled = {0};
        for (size_t draw = 0; draw < group_count; draw++) {
            const GroupTotal *group = &totals[random_below(&random, group_count)];
            pooled.sum += group->sum;
            pooled.count += group->count;
        }
        means[resample] = pooled.sum / pooled.count;
    }
    qsort(means, RESAMPLE_COUNT, sizeof *means, compare_doubles);
    return (Interval){means[TAIL_COUNT], means[RESAMPLE_COUNT - 1 - TAIL_COUNT]};
}
