// An ensemble of decision trees with vector-valued leaves; the prediction is the mean leaf vector.
// Represents the decision tree, the random forest and the isolation forest.
#pragma once

#include "datasets/tabular/samples.h"
#include "models/common/tensor_list.h"

enum { TREE_LEAF = -1 };

typedef struct {
    int32_t feature; // or TREE_LEAF
    float threshold; // values > threshold go right; other values and NaN go left
    int32_t
        next; // index of the left child (the right is next + 1); for a leaf, its row in `leaves`
} TreeNode;

typedef struct {
    GArray *nodes;  // of TreeNode; the root is first, and each child follows its parent
    GArray *leaves; // of float, [leaf_row_count, output_count]; leaves may share a row
} Tree;

typedef struct {
    int tree_count, input_count, output_count;
    Tree *trees;
} Forest;

// Creates `tree_count` empty trees.
Forest *forest_new(int tree_count, int input_count, int output_count);
void forest_free(Forest *forest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Forest, forest_free)

// Turns `node` into a split node, appends its two children and returns the left child's index.
int32_t tree_split_node(Tree *tree, int32_t node, int32_t feature, float threshold);

// `means` is [row_count, output_count].
void forest_predict(float *means, const Forest *forest, const Samples *samples);

void forest_export_tensors(TensorList *list, const Forest *forest, const char *prefix);
// Rejects trees with out-of-range feature, child or leaf indices.
Status forest_read(Forest **out, const Safetensors *file, const char *prefix, int input_count,
                   int output_count);
