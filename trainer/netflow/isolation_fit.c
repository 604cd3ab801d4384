#include "trainer/netflow/isolation_fit.h"

#include "datasets/tabular/scaler.h"

#include <math.h>

typedef struct {
    const Samples *samples;
    Tree *tree;
    int32_t *features;
    int max_depth;
    Random random;
} TreeBuilder;

// c(n): the mean depth of an unsuccessful search in a binary search tree of `count` keys. It
// estimates the depth of the subtree that is not built.
static float compute_expected_depth(int count) {
    constexpr double euler_gamma = 0.5772156649;
    return count <= 2 ? (float)(count == 2)
                      : (float)(2 * (log(count - 1) + euler_gamma) - 2.0 * (count - 1) / count);
}

// Samples uniformly on the log-compressed scale; on a linear scale a few outliers would dominate
// the thresholds. Returns NaN if `feature` is constant.
static float sample_threshold(TreeBuilder *builder, const int32_t *rows, int row_count,
                              int feature) {
    float low = INFINITY;
    float high = -INFINITY;
    for (int i = 0; i < row_count; i++) {
        low = fminf(low, samples_get_row(builder->samples, rows[i])[feature]);
        high = fmaxf(high, samples_get_row(builder->samples, rows[i])[feature]);
    }
    if (!(low < high)) {
        return NAN;
    }
    float compressed = random_uniform(&builder->random, scaler_compute_signed_log(low),
                                      scaler_compute_signed_log(high));
    float threshold = copysignf(expm1f(fabsf(compressed)), compressed);
    return threshold >= low && threshold < high ? threshold : low;
}

static void build_subtree(TreeBuilder *builder, int32_t node, int32_t *rows, int row_count,
                          int depth) {
    float threshold = NAN;
    int feature = 0;
    random_shuffle(&builder->random, builder->features, builder->samples->column_count);
    for (int i = 0;
         depth < builder->max_depth && isnan(threshold) && i < builder->samples->column_count;
         i++) {
        feature = builder->features[i];
        threshold = sample_threshold(builder, rows, row_count, feature);
    }
    if (isnan(threshold)) {
        float value = (float)depth + compute_expected_depth(row_count);
        g_array_index(builder->tree->nodes, TreeNode, node) =
            (TreeNode){TREE_LEAF, 0, (int32_t)builder->tree->leaves->len};
        g_array_append_val(builder->tree->leaves, value);
        return;
    }
    int left_count = 0;
    for (int i = 0; i < row_count; i++) {
        int32_t row = rows[i];
        if (!(samples_get_row(builder->samples, row)[feature] > threshold)) {
            rows[i] = rows[left_count];
            rows[left_count++] = row;
        }
    }
    int32_t child = tree_split_node(builder->tree, node, feature, threshold);
    build_subtree(builder, child, rows, left_count, depth + 1);
    build_subtree(builder, child + 1, rows + left_count, row_count - left_count, depth + 1);
}

Forest *isolation_forest_fit(const Samples *samples, IsolationSettings settings, Random random) {
    Forest *forest = forest_new(settings.tree_count, samples->column_count, 1);
    int rows_per_tree = MIN(settings.rows_per_tree, samples->row_count);
    g_autofree int32_t *features = g_new(int32_t, samples->column_count);
    g_autofree int32_t *order = g_new(int32_t, samples->row_count);
    for (int column = 0; column < samples->column_count; column++) {
        features[column] = column;
    }
    for (int row = 0; row < samples->row_count; row++) {
        order[row] = row;
    }
    for (int i = 0; i < settings.tree_count; i++) {
        TreeBuilder builder = {samples, &forest->trees[i], features, (int)ceil(log2(rows_per_tree)),
                               random_fork(random, i)};
        random_shuffle(&builder.random, order, samples->row_count);
        g_array_set_size(builder.tree->nodes, 1);
        build_subtree(&builder, 0, order, rows_per_tree, 0);
    }
    return forest;
}
