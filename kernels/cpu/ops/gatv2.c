// GATv2 message passing. A task is one part of the target nodes, for one head or for all heads.
// Each row of edges is processed in blocks with an online softmax, and nothing is stored per edge.
//
// The backward pass is a single pass by target. A task adds the source gradients into its part's
// private accumulator, and the accumulators are then reduced in order.
//
// When a dense graph's sources exceed the cache, a task sweeps its targets several times,
// processing the next segment of each row. Rows are sorted by source, so one sweep reads only one
// block of sources.
#include "kernels/cpu/ops/vector.h"
#include "kernels/cpu/partition.h"

enum {
    EDGE_BLOCK = 64,               // edges whose sources stay in L1 cache between two passes
    MAX_REGISTER_EDGES = 4,        // up to this many scores are reduced in registers
    MIN_DENSE_DEGREE = 16,         // mean degree from which packing each head's sources is faster
    PREFETCH_DISTANCE = 24,        // in nodes
    SOURCE_BLOCK_FLOATS = 1 << 15, // of one head's sources
    TARGET_GROUP_SIZE = 512,       // targets that share a source block while it is in cache
    MIN_SEGMENT_LENGTH = 32,       // in edges, on average
    CHANNEL_VECTORS = 4,
    MAX_HEADS = 512 / 16,
    MAX_VECTORS = 512 / LANES,
};

constexpr float NEGATIVE_SLOPE = 0.2f;

typedef struct {
    const Gatv2Op *op;
    Partition partition;
    size_t hidden_size;
    int sweep_count;
    float *packed; // [heads, nodes, head_size], or NULL when the sources are read in place
    // For the backward pass:
    PrivateAccumulator accumulators[MAX_ACCUMULATORS];
    size_t accumulator_row_count;
    float *d_source_partials; // [heads, accumulator_row_count, head_size]
    float *d_parameters;      // [parts, heads, types + 1, head_size]: d_table, then d_attention
} Gatv2Job;

// One head's view of the inputs.
typedef struct {
    Adjacency edges;
    const float *source, *attention;
    const float *table; // [types, head_size]
    size_t source_stride, hidden_size, column, index;
} HeadView;

// A segment of a target's edges, as indices into the adjacency.
typedef struct {
    int node, first, end;
    int self_loop;        // the index after the target's last edge, which denotes its self loop
    bool is_continuation; // an earlier segment has stored partial results
    size_t offset;        // of the head in a [nodes, hidden] matrix
    const float *target, *loop;
} RowSegment;

typedef struct {
    const float *source, *feature;
    float log_count;
} EdgeInputs;

static Gatv2Job make_job(const Gatv2Op *op) {
    size_t source_block_count =
        divide_up((size_t)op->node_count * op->head_size, SOURCE_BLOCK_FLOATS);
    return (Gatv2Job){
        .op = op,
        .sweep_count = (int)size_max(
            size_min(source_block_count, op->edge_count / op->node_count / MIN_SEGMENT_LENGTH), 1),
        .partition = partition_new(op->by_target, op->node_count),
        .hidden_size = (size_t)op->head_count * op->head_size};
}

// Returns the size of the packed sources, or 0 for a sparse graph. Unpacked, a head's rows would
// all map to the same few cache sets.
static size_t count_packed_floats(const Gatv2Job *job) {
    return job->op->edge_count / MIN_DENSE_DEGREE >= job->op->node_count
               ? job->op->node_count * job->hidden_size
               : 0;
}

INLINE void copy_head(float *destination, const float *source, size_t head_size) {
    for (size_t i = 0; i < head_size; i += LANES) {
        vector_store(destination + i, vector_load(source + i));
    }
}

static void pack_nodes(const void *argument, Chunk chunk) {
    const Gatv2Job *job = argument;
    size_t head_size = job->op->head_size, node_count = job->op->node_count,
           head_count = job->op->head_count;
    for (size_t node = chunk.first; node < chunk.end; node++) {
        for (size_t head = 0; head < head_count; head++) {
            copy_head(job->packed + (head * node_count + node) * head_size,
                      job->op->source + node * job->hidden_size + head * head_size, head_size);
        }
    }
}

// A dense graph is processed one head at a time, which keeps its sources in cache. A sparse graph
// is memory-bound, and is processed in whole rows if that leaves enough tasks. The choice does not
// change any summation order.
static void run_tasks(Gatv2Job *job, float *packed, ChunkFunction *task) {
    size_t part_count = job->partition.part_count, head_count = job->op->head_count;
    if (count_packed_floats(job) > 0) {
        job->packed = packed;
        parallel_for(job->op->node_count, parallel_get_grain_size(job->hidden_size), pack_nodes,
                     job);
    }
    bool whole_rows = !job->packed && part_count >= 4 * (size_t)parallel_get_thread_count();
    parallel_for(part_count * head_count, whole_rows ? head_count : 1, task, job);
}

// Initializes `heads` and `tables` for a chunk of the [parts, heads] task grid.
INLINE void load_heads(HeadView *heads, float *tables, const Gatv2Job *job, Chunk chunk,
                       size_t head_size) {
    const Gatv2Op *op = job->op;
    for (size_t i = 0; i < chunk.end - chunk.first; i++) {
        size_t index = (chunk.first + i) % op->head_count, column = index * head_size;
        float *table = tables + i * op->type_count * head_size;
        for (int type = 0; type < op->type_count; type++) {
            copy_head(table + type * head_size, op->table + type * job->hidden_size + column,
                      head_size);
        }
        heads[i] = (HeadView){.edges = op->by_target,
                              .source = job->packed ? job->packed + column * op->node_count
                                                    : op->source + column,
                              .source_stride = job->packed ? head_size : job->hidden_size,
                              .attention = op->attention + column,
                              .table = table,
                              .hidden_size = job->hidden_size,
                              .column = column,
                              .index = index};
    }
}

// A task's iterator over its targets: each group of targets gets all its sweeps before the next
// group.
typedef struct {
    int node, sweep, group, end;
} TargetIterator;

static TargetIterator make_iterator(const Gatv2Job *job, size_t part) {
    int first = partition_get_first_node(&job->partition, part);
    return (TargetIterator){first, 0, first, partition_get_first_node(&job->partition, part + 1)};
}

INLINE void advance_iterator(TargetIterator *iterator, const Gatv2Job *job) {
    iterator->node++;
    if (iterator->node == iterator->end || iterator->node == iterator->group + TARGET_GROUP_SIZE) {
        iterator->sweep = (iterator->sweep + 1) % job->sweep_count;
        iterator->node = iterator->group = iterator->sweep ? iterator->group : iterator->node;
    }
}

// A task reads a few cache lines of many arrays per target, which the hardware prefetcher misses.
INLINE void prefetch_target(const Gatv2Job *job, const HeadView *head, int node, size_t head_size) {
    const Gatv2Op *op = job->op;
    const float *rows[] = {op->target, op->loop, op->y, op->d_y, op->d_target, op->d_loop};
    for (size_t row = 0; row < (job->d_source_partials ? 6 : 3); row++) {
        for (size_t i = 0; i < head_size; i += CACHE_LINE_FLOATS) {
            __builtin_prefetch(rows[row] + node * head->hidden_size + head->column + i);
        }
    }
}

INLINE void prefetch_segment(const Gatv2Job *job, const HeadView *head, int node, int sweep) {
    const int32_t *ends = head->edges.offsets + node;
    int64_t edge = ends[0] + (int64_t)(ends[1] - ends[0]) * sweep / job->sweep_count;
    __builtin_prefetch(head->edges.types + edge);
    for (int i = 0; i < EDGE_BLOCK; i += CACHE_LINE_FLOATS) {
        __builtin_prefetch(head->edges.neighbors + edge + i);
        __builtin_prefetch(head->edges.log_counts + edge + i);
    }
}

INLINE RowSegment load_row(const Gatv2Job *job, const HeadView *head, TargetIterator iterator,
                           size_t head_size) {
    const Gatv2Op *op = job->op;
    int node = iterator.node;
    // In a batch of small graphs the sources are near the target, but in an order that the hardware
    // prefetcher cannot predict.
    const float *prefetch_address =
        head->source + size_min(node + PREFETCH_DISTANCE, op->node_count - 1) * head->source_stride;
    for (size_t i = 0; i < head_size; i += CACHE_LINE_FLOATS) {
        __builtin_prefetch(prefetch_address + i);
    }
    size_t offset = node * head->hidden_size + head->column;
    int first = head->edges.offsets[node], self_loop = head->edges.offsets[node + 1];
    RowSegment row = {node,  first,  self_loop + 1,       self_loop,
                      false, offset, op->target + offset, op->loop + offset};
    int upcoming_node = (int)size_min(node + 2, op->node_count - 1);
    prefetch_target(job, head, upcoming_node, head_size);
    if (job->sweep_count > 1) {
        int64_t length = self_loop + 1 - first;
        row.first = first + (int)(length * iterator.sweep / job->sweep_count);
        row.end = first + (int)(length * (iterator.sweep + 1) / job->sweep_count);
        row.is_continuation = row.first > first;
        prefetch_segment(job, head, upcoming_node, iterator.sweep);
    }
    return row;
}

INLINE EdgeInputs load_edge(const HeadView *head, const RowSegment *row, int edge,
                            size_t head_size) {
    if (edge == row->self_loop) {
        return (EdgeInputs){head->source + row->node * head->source_stride, row->loop, 0.0f};
    }
    return (EdgeInputs){head->source + head->edges.neighbors[edge] * head->source_stride,
                        head->table + head->edges.types[edge] * head_size,
                        head->edges.log_counts[edge]};
}

// Returns the input of LeakyReLU.
INLINE Vector compute_preactivation(const RowSegment *row, EdgeInputs edge, size_t i) {
    return vector_load(edge.source + i) + vector_load(row->target + i) +
           vector_load(edge.feature + i);
}

// The sum of the returned lanes is the edge's score.
INLINE Vector compute_edge_score(const HeadView *head, const RowSegment *row, EdgeInputs edge,
                                 size_t head_size) {
    Vector score = {edge.log_count};
    for (size_t i = 0; i < head_size; i += LANES) {
        Vector z = compute_preactivation(row, edge, i);
        score += vector_load(head->attention + i) * vector_max(z, NEGATIVE_SLOPE * z);
    }
    return score;
}

// Horizontal add: the sums of adjacent lanes of `a`, then of `b`.
INLINE Vector add_pairs(Vector a, Vector b) {
    return vector_extract_even(a, b) + vector_extract_odd(a, b);
}

// Stores the horizontal sum of terms[i] in float i of `terms`, which needs capacity for count + 1
// vectors. The lanes after the last sum are undefined.
INLINE void reduce_each_vector(Vector *terms, int count) {
    if (count <= MAX_REGISTER_EDGES) {
        int last = count - 1;
        Vector totals = add_pairs(add_pairs(terms[0], terms[last > 0]),
                                  add_pairs(terms[last > 1 ? 2 : 0], terms[last]));
        for (int width = LANES / MAX_REGISTER_EDGES; width > 1; width /= 2) {
            totals = add_pairs(totals, totals);
        }
        terms[0] = totals;
        return;
    }
    for (int width = LANES; width > 1; width /= 2) {
        terms[count] = (Vector){0};
        count = (count + 1) / 2;
        for (int i = 0; i < count; i++) {
            terms[i] = add_pairs(terms[2 * i], terms[2 * i + 1]);
        }
    }
}

INLINE void forward_row(const Gatv2Op *op, const HeadView *head, const RowSegment *row,
                        size_t head_size) {
    // The earlier segments act as one edge whose score is their log-sum-exp.
    float *lse = op->softmax_lse + (size_t)row->node * op->head_count + head->index;
    Vector y[MAX_VECTORS], sums = {row->is_continuation ? 1.0f : 0.0f};
    for (size_t i = 0; i < head_size; i += LANES) {
        y[i / LANES] = row->is_continuation ? vector_load(op->y + row->offset + i) : (Vector){0};
    }
    float running_max = row->is_continuation ? *lse : -INFINITY;
    for (int first = row->first; first < row->end; first += EDGE_BLOCK) {
        int count = (int)size_min(EDGE_BLOCK, row->end - first);
        Vector weights[EDGE_BLOCK + 1];
        const float *sources[EDGE_BLOCK];
        for (int e = 0; e < count; e++) {
            EdgeInputs edge = load_edge(head, row, first + e, head_size);
            sources[e] = edge.source;
            weights[e] = compute_edge_score(head, row, edge, head_size);
        }
        reduce_each_vector(weights, count);

        Vector lane_maxima = vector_broadcast(running_max);
        for (int v = 0; v * LANES < count; v++) {
            Mask used = vector_make_prefix_mask(count - v * LANES);
            weights[v] = vector_select(used, weights[v], vector_broadcast(-INFINITY));
            lane_maxima = vector_max(lane_maxima, weights[v]);
        }
        float new_max = vector_reduce_max(lane_maxima);
        if ((first > row->first || row->is_continuation) && new_max > running_max) {
            float rescale = fast_exp(running_max - new_max);
            sums *= rescale;
            for (size_t i = 0; i < head_size; i += LANES) {
                y[i / LANES] *= rescale;
            }
        }
        running_max = new_max;
        for (int v = 0; v * LANES < count; v++) {
            weights[v] = vector_exp(weights[v] - running_max);
            sums += weights[v];
        }
        for (int e = 0; e < count; e++) {
            float weight = ((const float *)weights)[e];
            for (size_t i = 0; i < head_size; i += LANES) {
                y[i / LANES] += weight * vector_load(sources[e] + i);
            }
        }
    }
    float sum = vector_reduce_sum(sums);
    for (size_t i = 0; i < head_size; i += LANES) {
        vector_store(op->y + row->offset + i, y[i / LANES] * (1.0f / sum));
    }
    *lse = running_max + logf(sum);
}

INLINE void forward_part(const Gatv2Job *job, Chunk chunk, size_t head_size) {
    const Gatv2Op *op = job->op;
    size_t part = chunk.first / op->head_count, count = chunk.end - chunk.first;
    Vector tables[GATV2_MAX_TYPES * MAX_VECTORS];
    HeadView heads[MAX_HEADS];
    load_heads(heads, (float *)tables, job, chunk, head_size);
    for (TargetIterator iterator = make_iterator(job, part); iterator.node < iterator.end;
         advance_iterator(&iterator, job)) {
        for (size_t i = 0; i < count; i++) {
            HeadView head = heads[i];
            RowSegment row = load_row(job, &head, iterator, head_size);
            if (row.first < row.end) {
                forward_row(op, &head, &row, head_size);
            }
        }
    }
}

// Specializes for the models' head sizes, so that a head fits in registers.
#define WITH_HEAD_SIZE(function, job, chunk)                                                       \
    ((job)->op->head_size == 64   ? function(job, chunk, 64)                                       \
     : (job)->op->head_size == 32 ? function(job, chunk, 32)                                       \
                                  : function(job, chunk, (job)->op->head_size))

static void forward_task(const void *argument, Chunk chunk) {
    const Gatv2Job *job = argument;
    if (job->op->head_size == 16) { // the feature ranker's, on which every `locate` waits
        forward_part(job, chunk, 16);
    } else {
        WITH_HEAD_SIZE(forward_part, job, chunk);
    }
}

void CPU(gatv2_forward)(const KernelContext *context, const Gatv2Op *op) {
    if (op->node_count == 0) {
        return;
    }
    Gatv2Job job = make_job(op);
    if (job.sweep_count > 1) {
        job.partition.part_count =
            size_max(divide_up(op->node_count, TARGET_GROUP_SIZE), parallel_get_thread_count());
    }
    float *memory = get_workspace_floats(context, count_packed_floats(&job));
    if (!memory) {
        return;
    }
    run_tasks(&job, memory, forward_task);
}

// A task's private gradient accumulators.
typedef struct {
    float *d_source; // [sources, head_size]
    int first_source;
    float *d_table;     // [types, head_size]
    float *d_attention; // [head_size]
} TaskGradients;

// Computes each edge's probability and score gradient, stored as consecutive floats in
// `probabilities` and `d_scores`.
INLINE void compute_score_gradients(Vector *probabilities, Vector *d_scores, const Gatv2Op *op,
                                    const HeadView *head, const RowSegment *row, int first,
                                    int count, size_t head_size) {
    const float *d_y = op->d_y + row->offset;
    for (int e = 0; e < count; e++) {
        EdgeInputs edge = load_edge(head, row, first + e, head_size);
        Vector d_probability = {0};
        for (size_t i = 0; i < head_size; i += LANES) {
            d_probability += vector_load(d_y + i) * vector_load(edge.source + i);
        }
        probabilities[e] = compute_edge_score(head, row, edge, head_size);
        d_scores[e] = d_probability;
    }
    reduce_each_vector(probabilities, count);
    reduce_each_vector(d_scores, count);
    float lse = op->softmax_lse[(size_t)row->node * op->head_count + head->index];
    float mean = dot_product(d_y, op->y + row->offset, head_size);
    for (int v = 0; v * LANES < count; v++) {
        probabilities[v] = vector_exp(probabilities[v] - lse);
        d_scores[v] = probabilities[v] * (d_scores[v] - mean);
    }
}

// One block of a row's edges, with the score gradients stored as consecutive floats.
typedef struct {
    Vector probabilities[EDGE_BLOCK + 1], d_scores[EDGE_BLOCK + 1];
    const float *sources[EDGE_BLOCK], *features[EDGE_BLOCK];
    float *d_sources[EDGE_BLOCK], *d_features[EDGE_BLOCK];
    int count;
} EdgeBlock;

// Accumulates the gradients of `vector_count` vectors of channels, from channel `first`. A whole
// head's accumulators would not fit in the registers.
INLINE void backward_channels(Vector *row_d_target, Vector *row_d_attention, const EdgeBlock *block,
                              const float *target, const float *attention, const float *d_y,
                              size_t first, size_t vector_count) {
    Vector d_target[CHANNEL_VECTORS], d_attention[CHANNEL_VECTORS];
    for (size_t v = 0; v < vector_count; v++) {
        d_target[v] = row_d_target[first / LANES + v];
        d_attention[v] = row_d_attention[first / LANES + v];
    }
    for (int e = 0; e < block->count; e++) {
        const float *source = block->sources[e], *feature = block->features[e];
        float *d_source = block->d_sources[e], *d_feature = block->d_features[e];
        float probability = ((const float *)block->probabilities)[e];
        Vector d_score = vector_broadcast(((const float *)block->d_scores)[e]);
        for (size_t v = 0, i = first; v < vector_count; v++, i += LANES) {
            Vector z = vector_load(source + i) + vector_load(target + i) + vector_load(feature + i);
            Vector d_activation = vector_select(z > 0.0f, d_score, NEGATIVE_SLOPE * d_score);
            Vector d_z = vector_load(attention + i) * d_activation;
            d_attention[v] += d_activation * z;
            d_target[v] += d_z;
            vector_store(d_feature + i, vector_load(d_feature + i) + d_z);
            vector_store(d_source + i,
                         vector_load(d_source + i) + d_z + probability * vector_load(d_y + i));
        }
    }
    for (size_t v = 0; v < vector_count; v++) {
        row_d_target[first / LANES + v] = d_target[v];
        row_d_attention[first / LANES + v] = d_attention[v];
    }
}

INLINE void backward_row(const Gatv2Op *op, const HeadView *head, const RowSegment *row,
                         TaskGradients gradients, size_t head_size) {
    Vector d_target[MAX_VECTORS], d_attention[MAX_VECTORS];
    float *d_loop = op->d_loop + row->offset;
    for (size_t i = 0; i < head_size; i += LANES) {
        d_target[i / LANES] =
            row->is_continuation ? vector_load(op->d_target + row->offset + i) : (Vector){0};
        d_attention[i / LANES] = (Vector){0};
        vector_store(d_loop + i, (Vector){0});
    }
    for (int first = row->first; first < row->end; first += EDGE_BLOCK) {
        EdgeBlock block;
        block.count = (int)size_min(EDGE_BLOCK, row->end - first);
        for (int e = 0; e < block.count; e++) {
            EdgeInputs edge = load_edge(head, row, first + e, head_size);
            bool is_loop = first + e == row->self_loop;
            int source = is_loop ? row->node : head->edges.neighbors[first + e];
            block.sources[e] = edge.source;
            block.features[e] = edge.feature;
            block.d_sources[e] = gradients.d_source + (source - gradients.first_source) * head_size;
            block.d_features[e] =
                is_loop ? d_loop : gradients.d_table + head->edges.types[first + e] * head_size;
        }
        compute_score_gradients(block.probabilities, block.d_scores, op, head, row, first,
                                block.count, head_size);
        for (size_t i = 0; i < head_size; i += CHANNEL_VECTORS * LANES) {
            backward_channels(d_target, d_attention, &block, row->target, head->attention,
                              op->d_y + row->offset, i,
                              size_min(CHANNEL_VECTORS, (head_size - i) / LANES));
        }
    }
    for (size_t i = 0; i < head_size; i += LANES) {
        vector_store(op->d_target + row->offset + i, d_target[i / LANES]);
        vector_store(gradients.d_attention + i,
                     vector_load(gradients.d_attention + i) + d_attention[i / LANES]);
    }
}

static TaskGradients init_task_gradients(const Gatv2Job *job, size_t part, size_t head) {
    const Gatv2Op *op = job->op;
    size_t head_size = op->head_size, parameter_count = (op->type_count + 1) * head_size;
    PrivateAccumulator accumulator = job->accumulators[part];
    TaskGradients gradients = {
        .d_source = job->d_source_partials +
                    (head * job->accumulator_row_count + accumulator.row_offset) * head_size,
        .first_source = (int)accumulator.first,
        .d_table = job->d_parameters + (part * op->head_count + head) * parameter_count};
    gradients.d_attention = gradients.d_table + op->type_count * head_size;
    memset(gradients.d_source, 0,
           (accumulator.end - accumulator.first) * head_size * sizeof(float));
    memset(gradients.d_table, 0, parameter_count * sizeof(float));
    return gradients;
}

INLINE void backward_part(const Gatv2Job *job, Chunk chunk, size_t head_size) {
    const Gatv2Op *op = job->op;
    size_t part = chunk.first / op->head_count, count = chunk.end - chunk.first;
    Vector tables[GATV2_MAX_TYPES * MAX_VECTORS];
    HeadView heads[MAX_HEADS];
    load_heads(heads, (float *)tables, job, chunk, head_size);
    TaskGradients gradients[MAX_HEADS];
    for (size_t i = 0; i < count; i++) {
        gradients[i] = init_task_gradients(job, part, heads[i].index);
    }
    for (TargetIterator iterator = make_iterator(job, part); iterator.node < iterator.end;
         advance_iterator(&iterator, job)) {
        for (size_t i = 0; i < count; i++) {
            HeadView head = heads[i];
            RowSegment row = load_row(job, &head, iterator, head_size);
            backward_row(op, &head, &row, gradients[i], head_size);
        }
    }
}

static void backward_task(const void *argument, Chunk chunk) {
    const Gatv2Job *job = argument;
    WITH_HEAD_SIZE(backward_part, job, chunk);
}

static void reduce_source_gradients(const void *argument, Chunk chunk) {
    const Gatv2Job *job = argument;
    const Gatv2Op *op = job->op;
    size_t head_size = op->head_size;
    memset(op->d_source + chunk.first * job->hidden_size, 0,
           (chunk.end - chunk.first) * job->hidden_size * sizeof(float));
    for (size_t part = 0; part < job->partition.part_count; part++) {
        PrivateAccumulator accumulator = job->accumulators[part];
        size_t end = size_min(chunk.end, accumulator.end);
        for (size_t node = size_max(chunk.first, accumulator.first); node < end; node++) {
            for (int head = 0; head < op->head_count; head++) {
                size_t row = head * job->accumulator_row_count + accumulator.row_offset + node -
                             accumulator.first;
                add_scaled(op->d_source + node * job->hidden_size + head * head_size,
                           job->d_source_partials + row * head_size, 1.0f, head_size);
            }
        }
    }
}

static void reduce_parameter_gradients(const Gatv2Job *job) {
    const Gatv2Op *op = job->op;
    size_t head_size = op->head_size, row_count = op->type_count + 1;
    for (size_t row = 0; row < row_count; row++) {
        float *sums = row + 1 < row_count ? op->d_table + row * job->hidden_size : op->d_attention;
        for (int head = 0; head < op->head_count; head++) {
            add_rows(sums + head * head_size,
                     job->d_parameters + (head * row_count + row) * head_size,
                     job->partition.part_count, head_size, row_count * job->hidden_size);
        }
    }
}

void CPU(gatv2_backward)(const KernelContext *context, const Gatv2Op *op) {
    memset(op->d_table, 0, (size_t)op->type_count * op->head_count * op->head_size * sizeof(float));
    if (op->node_count == 0) {
        return;
    }
    Gatv2Job job = make_job(op);
    job.accumulator_row_count = partition_assign_accumulators(job.accumulators, &job.partition);
    size_t accumulator_floats = job.accumulator_row_count * job.hidden_size;
    size_t parameter_floats = job.partition.part_count * (op->type_count + 1) * job.hidden_size;
    job.d_source_partials = get_workspace_floats(context, accumulator_floats + parameter_floats +
                                                              count_packed_floats(&job));
    if (!job.d_source_partials) {
        return;
    }
    job.d_parameters = job.d_source_partials + accumulator_floats;
    run_tasks(&job, job.d_parameters + parameter_floats, backward_task);
    parallel_for(op->node_count, parallel_get_grain_size(job.hidden_size), reduce_source_gradients,
                 &job);
    reduce_parameter_gradients(&job);
}
