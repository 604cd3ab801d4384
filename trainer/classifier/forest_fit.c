#include "trainer/classifier/forest_fit.h"

#include "base/log.h"
#include "base/parallel.h"
#include "datasets/tabular/radix_sort.h"
#include "trainer/classifier/binning.h"

#include <math.h>

// An Entry packs a sampled row's index, label and bootstrap weight. To sort a node's entries by a
// feature, the bin index is stored above them, at BIN_SHIFT.
enum { LABEL_SHIFT = 32, WEIGHT_SHIFT = 40, BIN_SHIFT = 48, BYTE_MASK = 0xff };
typedef uint64_t Entry;

// A node with at most this many rows copies their bins to a compact buffer, so that its subtree is
// built in cache. Not a power of two, which would cause cache conflict misses between columns.
enum { MAX_LOCAL_ROWS = 2080 };

static uint32_t get_entry_row(Entry entry) {
    return (uint32_t)entry;
}

static int get_entry_label(Entry entry) {
    return (int)(entry >> LABEL_SHIFT & BYTE_MASK);
}

static int64_t get_entry_weight(Entry entry) {
    return (int64_t)(entry >> WEIGHT_SHIFT & BYTE_MASK);
}

typedef struct {
    Forest *forest;
    double *gains; // [tree_count, column_count]
    const Samples *samples;
    const BinnedColumn *columns;
    const uint16_t *row_major_bins;
    const ForestSettings *settings;
    Random random;
    Progress *progress;
} ForestTrainState;

// A node awaiting a split; it owns entries [first, first + count).
typedef struct {
    int32_t node;
    int first, count, depth;
    int constant_count; // length of the prefix of `features` known to be constant in this node
    bool is_local;      // its entries' row indices refer to `local_bins`
} PendingNode;

// Total sample weight of each class in a node.
typedef struct {
    int64_t *weights;
    int64_t total, sum_of_squares;
} ClassHistogram;

typedef struct {
    double purity; // sum over both children of (sum of squared class weights) / (child weight)
    int feature;
    int below, above; // the bins on either side of the threshold
} Split;

typedef struct {
    const ForestTrainState *state;
    Tree *tree;
    double *gains;
    Random random;
    bool is_extra_tree;
    Entry *entries, *keys, *scratch;
    int32_t *features;
    uint16_t *local_bins; // [column_count, MAX_LOCAL_ROWS]
    ClassHistogram histogram;
    int64_t *left_weights; // [class_count]
} TreeBuilder;

static const uint16_t *get_bins(const TreeBuilder *builder, PendingNode node, int feature) {
    return node.is_local ? builder->local_bins + (size_t)feature * MAX_LOCAL_ROWS
                         : builder->state->columns[feature].bins;
}

static void copy_bins_to_local(const TreeBuilder *builder, PendingNode *node) {
    size_t column_count = builder->state->samples->column_count;
    Entry *entries = builder->entries + node->first;
    for (int i = 0; i < node->count; i++) {
        const uint16_t *bins =
            builder->state->row_major_bins + get_entry_row(entries[i]) * column_count;
        for (size_t column = 0; column < column_count; column++) {
            builder->local_bins[column * MAX_LOCAL_ROWS + i] = bins[column];
        }
        entries[i] += (Entry)i - get_entry_row(entries[i]);
    }
    node->is_local = true;
}

// Moves the `sorted` entries to the left child one by one, updating both sums of squares
// incrementally.
static void scan_thresholds(Split *best, const TreeBuilder *builder, const Entry *sorted, int count,
                            int feature, int min_bin) {
    const int64_t *class_weights = builder->histogram.weights;
    int64_t *left =
        memset(builder->left_weights, 0, sizeof *left * builder->state->samples->class_count);
    int min_leaf_rows = builder->state->settings->min_leaf_rows;
    int64_t left_weight = 0;
    int64_t left_squares = 0;
    int64_t right_squares = builder->histogram.sum_of_squares;
    for (int i = 0; i < count - min_leaf_rows; i++) {
        int label = get_entry_label(sorted[i]);
        int64_t weight = get_entry_weight(sorted[i]);
        left_squares += weight * (2 * left[label] + weight);
        right_squares -= weight * (2 * (class_weights[label] - left[label]) - weight);
        left[label] += weight;
        left_weight += weight;
        int bin = (int)(sorted[i] >> BIN_SHIFT);
        int next_bin = (int)(sorted[i + 1] >> BIN_SHIFT);
        double left_total = (double)left_weight;
        double right_total = (double)(builder->histogram.total - left_weight);
        double scaled_purity =
            (double)left_squares * right_total + (double)right_squares * left_total;
        // No short-circuit evaluation: only the whole condition is a predictable branch.
        if ((scaled_purity > best->purity * left_total * right_total) & (bin != next_bin) &
            (i + 1 >= min_leaf_rows)) {
            *best = (Split){scaled_purity / (left_total * right_total), feature, min_bin + bin,
                            min_bin + next_bin};
        }
    }
}

// On entry, `split` holds the node's minimum and maximum bin, and `builder->keys` holds the bins.
// Sampling a bin instead of a value keeps a few outliers from dominating the thresholds.
static void try_random_threshold(Split *best, TreeBuilder *builder, int count, Split split) {
    split.below += (int)random_below(&builder->random, split.above - split.below);
    split.above = split.below + 1;
    int class_count = builder->state->samples->class_count;
    int64_t *left = memset(builder->left_weights, 0, sizeof *left * class_count);
    int left_count = 0;
    for (int i = 0; i < count; i++) {
        bool goes_left = (int)(builder->keys[i] >> BIN_SHIFT) <= split.below;
        left[get_entry_label(builder->keys[i])] += goes_left; // all weights are 1
        left_count += goes_left;
    }
    int64_t left_squares = 0;
    int64_t right_squares = 0;
    for (int label = 0; label < class_count; label++) {
        int64_t right = builder->histogram.weights[label] - left[label];
        left_squares += left[label] * left[label];
        right_squares += right * right;
    }
    split.purity = (double)left_squares / left_count + (double)right_squares / (count - left_count);
    if (split.purity > best->purity &&
        MIN(left_count, count - left_count) >= builder->state->settings->min_leaf_rows) {
        *best = split;
    }
}

// Returns false if `feature` is constant in `node`.
static bool try_feature(Split *best, TreeBuilder *builder, PendingNode node, int feature) {
    const uint16_t *bins = get_bins(builder, node, feature);
    const Entry *entries = builder->entries + node.first;
    Entry *keys = builder->keys;
    int min_bin = MAX_BINS;
    int max_bin = 0;
    for (int i = 0; i < node.count; i++) {
        int bin = bins[get_entry_row(entries[i])];
        min_bin = MIN(min_bin, bin);
        max_bin = MAX(max_bin, bin);
        keys[i] = entries[i] | (Entry)bin << BIN_SHIFT;
    }
    if (min_bin >= max_bin) {
        return false;
    }
    if (builder->is_extra_tree) {
        try_random_threshold(best, builder, node.count, (Split){0, feature, min_bin, max_bin});
        return true;
    }
    for (int i = 0; i < node.count; i++) {
        keys[i] -= (Entry)min_bin << BIN_SHIFT;
    }
    int bit_count = (int)g_bit_storage(max_bin - min_bin);
    scan_thresholds(best, builder,
                    radix_sort(keys, builder->scratch, node.count, BIN_SHIFT, bit_count),
                    node.count, feature, min_bin);
    return true;
}

static void swap_features(int32_t *features, int i, int j) {
    int32_t saved = features[i];
    features[i] = features[j];
    features[j] = saved;
}

// Samples features until enough non-constant ones are evaluated. Constant ones are moved to the
// front of `features`, so that the node's descendants skip them.
static Split find_split(TreeBuilder *builder, PendingNode *node) {
    int column_count = builder->state->samples->column_count;
    double fraction = builder->state->settings->feature_fraction;
    int target_count = MAX((int)(fraction > 0 ? fraction * column_count : sqrt(column_count)), 1);
    Split best = {.feature = TREE_LEAF};
    for (int end = column_count; end > node->constant_count && column_count - end < target_count;) {
        int index =
            node->constant_count + (int)random_below(&builder->random, end - node->constant_count);
        bool varies = try_feature(&best, builder, *node, builder->features[index]);
        swap_features(builder->features, index, varies ? --end : node->constant_count++);
    }
    return best;
}

static void compute_class_histogram(TreeBuilder *builder, PendingNode node) {
    int class_count = builder->state->samples->class_count;
    ClassHistogram histogram = {
        memset(builder->histogram.weights, 0, sizeof(int64_t) * class_count), 0, 0};
    for (int i = node.first; i < node.first + node.count; i++) {
        histogram.weights[get_entry_label(builder->entries[i])] +=
            get_entry_weight(builder->entries[i]);
    }
    for (int label = 0; label < class_count; label++) {
        histogram.total += histogram.weights[label];
        histogram.sum_of_squares += histogram.weights[label] * histogram.weights[label];
    }
    builder->histogram = histogram;
}

// The first class_count rows of `leaves` are one-hot and shared by all pure leaves.
static void make_leaf(const TreeBuilder *builder, PendingNode node, bool is_pure) {
    int class_count = builder->state->samples->class_count;
    GArray *leaves = builder->tree->leaves;
    int32_t row =
        is_pure ? get_entry_label(builder->entries[node.first]) : (int)leaves->len / class_count;
    g_array_index(builder->tree->nodes, TreeNode, node.node) = (TreeNode){TREE_LEAF, 0, row};
    for (int label = 0; !is_pure && label < class_count; label++) {
        float fraction = (float)builder->histogram.weights[label] / (float)builder->histogram.total;
        g_array_append_val(leaves, fraction);
    }
}

// Stable, so that bins are always read in row order. Returns the left child's entry count.
static int partition_entries(const TreeBuilder *builder, PendingNode node, Split split) {
    const uint16_t *bins = get_bins(builder, node, split.feature);
    Entry *entries = builder->entries + node.first;
    int left_count = 0;
    for (int i = 0; i < node.count; i++) {
        Entry entry = entries[i];
        entries[left_count] = builder->scratch[i - left_count] = entry;
        left_count += bins[get_entry_row(entry)] <= split.below;
    }
    memcpy(entries + left_count, builder->scratch, sizeof(Entry) * (node.count - left_count));
    return left_count;
}

static void build_node(TreeBuilder *builder, GArray *stack, PendingNode node) {
    const ForestSettings *settings = builder->state->settings;
    compute_class_histogram(builder, node);
    ClassHistogram histogram = builder->histogram;
    bool is_pure = histogram.sum_of_squares == histogram.total * histogram.total;
    bool may_split = !is_pure && node.count >= 2 * settings->min_leaf_rows &&
                     (settings->max_depth == 0 || node.depth < settings->max_depth);
    if (may_split && !node.is_local && node.count <= MAX_LOCAL_ROWS) {
        copy_bins_to_local(builder, &node);
    }
    Split split = may_split ? find_split(builder, &node) : (Split){.feature = TREE_LEAF};
    if (split.feature == TREE_LEAF) {
        make_leaf(builder, node, is_pure);
        return;
    }
    builder->gains[split.feature] +=
        split.purity - (double)histogram.sum_of_squares / (double)histogram.total;
    float threshold = binned_column_get_threshold(&builder->state->columns[split.feature],
                                                  split.below, split.above);
    int32_t child = tree_split_node(builder->tree, node.node, split.feature, threshold);
    int left_count = partition_entries(builder, node, split);
    PendingNode children[] = {
        {child + 1, node.first + left_count, node.count - left_count, node.depth + 1,
         node.constant_count, node.is_local},
        {child, node.first, left_count, node.depth + 1, node.constant_count, node.is_local}};
    g_array_append_vals(stack, children, 2);
}

// Fills `builder->entries` and returns the number of distinct rows sampled.
static int sample_rows(TreeBuilder *builder) {
    const Samples *samples = builder->state->samples;
    bool use_bootstrap = builder->state->settings->use_bootstrap && !builder->is_extra_tree;
    g_autofree uint8_t *weights = g_new0(uint8_t, samples->row_count);
    for (int i = 0; i < samples->row_count; i++) {
        weights[use_bootstrap ? (int)random_below(&builder->random, samples->row_count) : i]++;
    }
    int count = 0;
    for (int row = 0; row < samples->row_count; row++) {
        builder->entries[count] = (Entry)weights[row] << WEIGHT_SHIFT |
                                  (Entry)samples->classes[row] << LABEL_SHIFT | (Entry)row;
        count += weights[row] > 0;
    }
    return count;
}

static void build_tree(const void *argument, Chunk chunk) {
    const ForestTrainState *state = argument;
    size_t row_count = state->samples->row_count;
    size_t class_count = state->samples->class_count;
    int column_count = state->samples->column_count;
    g_autofree Entry *buffer = g_new0(Entry, 3 * row_count);
    g_autofree int64_t *weights = g_new(int64_t, 2 * class_count);
    g_autofree int32_t *features = g_new(int32_t, column_count);
    g_autofree uint16_t *local_bins = g_new(uint16_t, (size_t)column_count *MAX_LOCAL_ROWS);
    TreeBuilder builder = {.state = state,
                           .tree = &state->forest->trees[chunk.index],
                           .gains = state->gains + chunk.index * column_count,
                           .random = random_fork(state->random, chunk.index),
                           .is_extra_tree =
                               (double)chunk.index + 0.5 <
                               state->settings->extra_tree_fraction * state->settings->tree_count,
                           .entries = buffer,
                           .keys = buffer + row_count,
                           .scratch = buffer + 2 * row_count,
                           .features = features,
                           .local_bins = local_bins,
                           .histogram = {.weights = weights},
                           .left_weights = weights + class_count};
    for (int column = 0; column < column_count; column++) {
        features[column] = column;
    }
    g_array_set_size(builder.tree->nodes, 1);
    g_array_set_size(builder.tree->leaves, class_count * class_count);
    for (size_t label = 0; label < class_count; label++) {
        g_array_index(builder.tree->leaves, float, label *(class_count + 1)) = 1;
    }
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(PendingNode));
    build_node(&builder, stack, (PendingNode){.count = sample_rows(&builder)});
    while (stack->len > 0) {
        PendingNode node = g_array_index(stack, PendingNode, stack->len - 1);
        build_node(&builder, g_array_set_size(stack, stack->len - 1), node);
    }
    if (chunk.thread_index == 0) { // trees are scheduled in index order
        progress_update(state->progress, (int64_t)chunk.index + 1, NULL);
    }
}

Forest *forest_fit(double *gains, const Samples *samples, const ForestSettings *settings,
                   Random random) {
    Forest *forest = forest_new(settings->tree_count, samples->column_count, samples->class_count);
    size_t size = (size_t)settings->tree_count * samples->column_count;
    g_autoptr(BinnedColumn) columns = binned_columns_new(samples);
    g_autofree uint16_t *row_major_bins = binned_columns_to_row_major(columns, samples);
    g_autofree double *tree_gains = g_new0(double, size);
    Progress progress = progress_start("trees", 0, settings->tree_count);
    parallel_for(settings->tree_count, 1, build_tree,
                 &(ForestTrainState){forest, tree_gains, samples, columns, row_major_bins, settings,
                                     random, &progress});
    progress_finish(&progress);
    for (size_t i = 0; gains && i < size; i++) {
        gains[i % samples->column_count] =
            (i < (size_t)samples->column_count ? 0 : gains[i % samples->column_count]) +
            tree_gains[i];
    }
    return forest;
}
