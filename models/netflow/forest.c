#include "models/netflow/forest.h"

#include "base/parallel.h"

#include <string.h>

enum { CHUNK_ROW_COUNT = 1024, FLOATS_PER_NODE = 3 };

Forest *forest_new(int tree_count, int input_count, int output_count) {
    Forest *forest = g_new(Forest, 1);
    *forest = (Forest){tree_count, input_count, output_count, g_new(Tree, tree_count)};
    for (int i = 0; i < tree_count; i++) {
        forest->trees[i] = (Tree){g_array_new(FALSE, TRUE, sizeof(TreeNode)),
                                  g_array_new(FALSE, TRUE, sizeof(float))};
    }
    return forest;
}

void forest_free(Forest *forest) {
    for (int i = 0; i < forest->tree_count; i++) {
        g_array_unref(forest->trees[i].nodes);
        g_array_unref(forest->trees[i].leaves);
    }
    g_free(forest->trees);
    g_free(forest);
}

int32_t tree_split_node(Tree *tree, int32_t node, int32_t feature, float threshold) {
    int32_t left = (int32_t)tree->nodes->len;
    g_array_set_size(tree->nodes, left + 2);
    g_array_index(tree->nodes, TreeNode, node) = (TreeNode){feature, threshold, left};
    return left;
}

typedef struct {
    float *means;
    const Forest *forest;
    const Samples *samples;
} PredictContext;

// Advances all rows of `chunk` one tree level at a time, so that their memory loads overlap.
static void accumulate_tree(const PredictContext *context, const Tree *tree, Chunk chunk) {
    const TreeNode *nodes = (const TreeNode *)tree->nodes->data;
    size_t output_count = context->forest->output_count;
    int32_t node_indices[CHUNK_ROW_COUNT] = {0};
    int32_t active_rows[CHUNK_ROW_COUNT];
    int row_count = (int)(chunk.end - chunk.first);
    for (int i = 0; i < row_count; i++) {
        active_rows[i] = i;
    }
    for (int active_count = nodes[0].feature == TREE_LEAF ? 0 : row_count; active_count > 0;) {
        int next_active_count = 0;
        for (int i = 0; i < active_count; i++) {
            int32_t row = active_rows[i];
            TreeNode node = nodes[node_indices[row]];
            float value = samples_get_row(context->samples, (int)chunk.first + row)[node.feature];
            node_indices[row] = node.next + (value > node.threshold);
            active_rows[next_active_count] = row;
            next_active_count += nodes[node_indices[row]].feature != TREE_LEAF;
        }
        active_count = next_active_count;
    }
    for (int row = 0; row < row_count; row++) {
        const float *leaf =
            &g_array_index(tree->leaves, float, nodes[node_indices[row]].next *output_count);
        for (size_t output = 0; output < output_count; output++) {
            context->means[(chunk.first + row) * output_count + output] += leaf[output];
        }
    }
}

static void predict_chunk(const void *argument, Chunk chunk) {
    const PredictContext *context = argument;
    const Forest *forest = context->forest;
    float *means = context->means + chunk.first * forest->output_count;
    size_t size = (chunk.end - chunk.first) * forest->output_count;
    memset(means, 0, size * sizeof *means);
    for (int i = 0; i < forest->tree_count; i++) {
        accumulate_tree(context, &forest->trees[i], chunk);
    }
    for (size_t i = 0; i < size; i++) {
        means[i] /= (float)forest->tree_count;
    }
}

void forest_predict(float *means, const Forest *forest, const Samples *samples) {
    parallel_for(samples->row_count, CHUNK_ROW_COUNT, predict_chunk,
                 &(PredictContext){means, forest, samples});
}

static char *make_tensor_name(const char *prefix, int tree_index, const char *suffix) {
    return g_strdup_printf("%s%d.%s", prefix, tree_index, suffix);
}

// A tree has fewer than 2^24 nodes, so its indices are exact as floats.
void forest_export_tensors(TensorList *list, const Forest *forest, const char *prefix) {
    for (int i = 0; i < forest->tree_count; i++) {
        const Tree *tree = &forest->trees[i];
        float *node_values = g_new(float, (size_t)tree->nodes->len *FLOATS_PER_NODE);
        for (size_t index = 0; index < tree->nodes->len; index++) {
            TreeNode node = g_array_index(tree->nodes, TreeNode, index);
            memcpy(node_values + index * FLOATS_PER_NODE,
                   (float[]){(float)node.feature, node.threshold, (float)node.next},
                   sizeof(float) * FLOATS_PER_NODE);
        }
        g_autofree char *nodes_name = make_tensor_name(prefix, i, "nodes");
        g_autofree char *leaves_name = make_tensor_name(prefix, i, "leaves");
        g_ptr_array_add(list->buffers, node_values);
        tensor_list_add(list, nodes_name, node_values, (int)tree->nodes->len, FLOATS_PER_NODE);
        tensor_list_add(list, leaves_name, (const float *)tree->leaves->data,
                        (int)tree->leaves->len / forest->output_count, forest->output_count);
    }
}

static bool is_in_range(float value, double first, double end) {
    return value >= first && value < end;
}

static Status read_tree(const Forest *forest, int index, const Safetensors *file,
                        const char *prefix) {
    const Tree *tree = &forest->trees[index];
    g_autofree char *nodes_name = make_tensor_name(prefix, index, "nodes");
    g_autofree char *leaves_name = make_tensor_name(prefix, index, "leaves");
    g_autoptr(GArray) node_values = g_array_new(FALSE, FALSE, sizeof(float));
    TRY(tensor_read_rows(node_values, file, nodes_name, FLOATS_PER_NODE));
    TRY(tensor_read_rows(tree->leaves, file, leaves_name, forest->output_count));
    guint node_count = node_values->len / FLOATS_PER_NODE;
    guint leaf_row_count = tree->leaves->len / forest->output_count;
    g_array_set_size(tree->nodes, node_count);
    for (guint i = 0; i < node_count; i++) {
        const float *node = &g_array_index(node_values, float, (size_t)i *FLOATS_PER_NODE);
        bool is_valid = node[0] == TREE_LEAF ? is_in_range(node[2], 0, leaf_row_count)
                                             : is_in_range(node[0], 0, forest->input_count) &&
                                                   is_in_range(node[2], i + 1, node_count - 1);
        if (!is_valid) {
            return error_input(
                "tensor %s is corrupt: node %u has an out-of-range index (feature %g, next %g)",
                nodes_name, i, (double)node[0], (double)node[2]);
        }
        g_array_index(tree->nodes, TreeNode, i) =
            (TreeNode){(int32_t)node[0], node[1], (int32_t)node[2]};
    }
    return STATUS_OK;
}

Status forest_read(Forest **out, const Safetensors *file, const char *prefix, int input_count,
                   int output_count) {
    int tree_count = 1;
    for (;; tree_count++) {
        g_autofree char *name = make_tensor_name(prefix, tree_count, "nodes");
        if (!safetensors_find_shape(&(TensorShape){0}, file, name)) {
            break;
        }
    }
    g_autoptr(Forest) forest = forest_new(tree_count, input_count, output_count);
    for (int i = 0; i < tree_count; i++) {
        TRY(read_tree(forest, i, file, prefix));
    }
    *out = g_steal_pointer(&forest);
    return STATUS_OK;
}
