// Packed self-attention. A task is one head of one sequence, processed BLOCK_M queries at a time.
// Scores are stored as [keys, queries], so that each softmax reduces along one SIMD lane. The
// backward pass recomputes them from the saved log-sum-exp.
#include "kernels/attention_window.h"
#include "kernels/cpu/ops/tile.h"
#include "kernels/dropout.h"

enum {
    BLOCK_M = TILE_COLUMNS,
    BLOCK_N = 64, // keys per block; keeps the backward pass's two score blocks in L1 cache
    MAX_HEAD_SIZE = 64,
};

// One head of one sequence. `padded_size` is head_size zero-padded to whole tiles.
typedef struct {
    const AttentionOp *op;
    size_t first_token, length, head, padded_size;
    size_t hidden_size; // heads * head_size
    float scale;
    float *keys, *values; // [length, padded_size]
    float *temporary;     // forward: the scores; backward: the key and value gradients
} AttentionHead;

// Queries past the end of the sequence are zero.
typedef struct {
    alignas(Vector) float rows[BLOCK_M * MAX_HEAD_SIZE];    // [BLOCK_M, padded_size]
    alignas(Vector) float columns[MAX_HEAD_SIZE * BLOCK_M]; // [padded_size, BLOCK_M]
} QueryTile;

typedef struct {
    uint32_t keys[BLOCK_M];
    DropoutRow row;
} TileDropout;

typedef struct {
    const AttentionOp *op;
    float *workspaces; // [threads, 4, matrix_size]
    size_t matrix_size;
} AttentionJob;

// Copies `count` rows of a head, times `scale`, zero-padded to [padded_length, padded_size].
static void pack_rows(float *destination, const AttentionHead *head, const float *source,
                      size_t stride, size_t count, size_t padded_length, float scale) {
    size_t head_size = head->op->head_size, padded_size = head->padded_size;
    for (size_t row = 0; row < padded_length; row++) {
        for (size_t i = 0; i < padded_size; i += LANES) {
            bool inside = row < count && i < head_size;
            Vector value = inside ? scale * vector_load(source + row * stride + i) : (Vector){0};
            vector_store(destination + row * padded_size + i, value);
        }
    }
}

static void unpack_rows(float *destination, const AttentionHead *head, const float *source,
                        size_t stride, size_t count, float scale) {
    size_t head_size = head->op->head_size, padded_size = head->padded_size;
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < head_size; i += LANES) {
            vector_store(destination + row * stride + i,
                         scale * vector_load(source + row * padded_size + i));
        }
    }
}

// Returns the offset of the head at sequence `position` in a matrix with row `stride`.
static size_t get_head_offset(const AttentionHead *head, size_t position, size_t stride) {
    return (head->first_token + position) * stride + head->head * head->op->head_size;
}

static float *get_lse_address(const AttentionHead *head, size_t position) {
    return head->op->softmax_lse + (head->first_token + position) * head->op->head_count +
           head->head;
}

static AttentionHead load_head(const AttentionJob *job, size_t task, int thread) {
    const AttentionOp *op = job->op;
    size_t sequence = task / op->head_count;
    float *workspace = job->workspaces + 4 * job->matrix_size * thread;
    AttentionHead head = {.op = op,
                          .first_token = op->offsets[sequence],
                          .length = op->offsets[sequence + 1] - op->offsets[sequence],
                          .head = task % op->head_count,
                          .padded_size = size_max(op->head_size, TILE_COLUMNS),
                          .hidden_size = (size_t)op->head_count * op->head_size,
                          .scale = 1.0f / sqrtf((float)op->head_size),
                          .keys = workspace,
                          .values = workspace + job->matrix_size,
                          .temporary = workspace + 2 * job->matrix_size};
    size_t stride = 3 * head.hidden_size, padded_length = round_up(head.length, TILE_ROWS);
    const float *queries = op->qkv + get_head_offset(&head, 0, stride);
    pack_rows(head.keys, &head, queries + head.hidden_size, stride, head.length, padded_length,
              1.0f);
    pack_rows(head.values, &head, queries + 2 * head.hidden_size, stride, head.length,
              padded_length, 1.0f);
    return head;
}

static void load_tile(QueryTile *tile, const AttentionHead *head, const float *matrix,
                      size_t stride, size_t first, float scale) {
    size_t count = size_min(BLOCK_M, head->length - first);
    pack_rows(tile->rows, head, matrix + get_head_offset(head, first, stride), stride, count,
              BLOCK_M, scale);
    tile_transpose(tile->columns, tile->rows, head->padded_size);
}

static TileDropout load_dropout(const AttentionHead *head, size_t first, size_t count) {
    TileDropout dropout = {0};
    for (size_t query = 0; query < count; query++) {
        dropout.row = dropout_make_row(head->op->dropout, (int)(head->first_token + first + query));
        dropout.keys[query] = dropout.row.key;
    }
    return dropout;
}

INLINE float get_tile_dropout_factor(const TileDropout *dropout, int query, size_t head,
                                     size_t key) {
    DropoutRow row = {dropout->keys[query], dropout->row.threshold, dropout->row.scale};
    return dropout_get_factor(row, (uint32_t)(head * 65536 + key));
}

typedef struct {
    size_t first, count;
} KeyRange;

// The keys that any query of the tile at position `first` attends to, in whole register blocks.
static KeyRange get_key_range(const AttentionHead *head, size_t first) {
    int start = window_get_start(head->op->window, (int)first, TILE_ROWS);
    int end = window_get_end(head->op->window, (int)first + BLOCK_M, (int)head->length);
    return (KeyRange){start, size_min(round_up(end, TILE_ROWS), head->length) - start};
}

static void mask_scores(float *scores, int window, KeyRange keys, int first_query) {
    for (int row = 0; window && row < (int)keys.count; row++) {
        int key = (int)keys.first + row - first_query;
        if (window_contains(window, 0, key) && window_contains(window, BLOCK_M - 1, key)) {
            continue;
        }
        float *score = scores + row * BLOCK_M;
#pragma omp simd
        for (int query = 0; query < BLOCK_M; query++) {
            score[query] = window_contains(window, query, key) ? score[query] : -INFINITY;
        }
    }
}

// scores [count, BLOCK_M] = rows [count, padded_size] times the tile's queries.
static void score_keys(float *scores, const AttentionHead *head, const float *rows, size_t count,
                       const QueryTile *tile) {
    tile_multiply((TileGemm){scores, rows, tile->columns, .m = count, .k = head->op->head_size,
                             .n = BLOCK_M, .a_row_stride = head->padded_size, .a_k_stride = 1});
}

// sums [queries, padded_size] += weights^T [queries, keys] times rows [keys, padded_size].
static void sum_over_keys(float *sums, const AttentionHead *head, const float *weights,
                          const float *rows, size_t key_count, size_t query_count) {
    tile_multiply((TileGemm){sums, weights, rows, .m = query_count, .k = key_count,
                             .n = head->padded_size, .a_row_stride = 1, .a_k_stride = BLOCK_M,
                             .accumulate = true});
}

// sums [keys, padded_size] += weights [keys, queries] times the tile's rows.
static void sum_over_queries(float *sums, const AttentionHead *head, const float *weights,
                             const QueryTile *tile, size_t key_count, size_t query_count) {
    tile_multiply((TileGemm){sums, weights, tile->rows, .m = key_count, .k = query_count,
                             .n = head->padded_size, .a_row_stride = BLOCK_M, .a_k_stride = 1,
                             .accumulate = true});
}

static void find_max_scores(float *max_scores, const float *scores, size_t key_count) {
    Vector left = vector_broadcast(-INFINITY), right = left;
    for (size_t key = 0; key < key_count; key++) {
        left = vector_max(left, vector_load(scores + key * BLOCK_M));
        right = vector_max(right, vector_load(scores + key * BLOCK_M + LANES));
    }
    vector_store(max_scores, left);
    vector_store(max_scores + LANES, right);
}

// Replaces `scores` with unnormalized softmax weights after dropout, and accumulates the
// denominators in `sums`.
INLINE void exponentiate_scores(float *restrict scores, float *restrict sums,
                                const AttentionHead *head, KeyRange keys, const float *max_scores,
                                const TileDropout *dropout, bool use_dropout) {
    for (size_t key = keys.first; key < keys.first + keys.count; key++) {
        float *row = scores + (key - keys.first) * BLOCK_M;
#pragma omp simd
        for (int query = 0; query < BLOCK_M; query++) {
            float weight = fast_exp(row[query] - max_scores[query]);
            sums[query] += weight;
            row[query] = use_dropout
                             ? weight * get_tile_dropout_factor(dropout, query, head->head, key)
                             : weight;
        }
    }
}

static void forward_tile(const AttentionHead *head, size_t first) {
    const AttentionOp *op = head->op;
    size_t count = size_min(BLOCK_M, head->length - first);
    QueryTile queries;
    load_tile(&queries, head, op->qkv, 3 * head->hidden_size, first, head->scale);
    float *scores = head->temporary;
    KeyRange keys = get_key_range(head, first);
    size_t key_offset = keys.first * head->padded_size;
    score_keys(scores, head, head->keys + key_offset, keys.count, &queries);
    mask_scores(scores, op->window, keys, (int)first);

    float max_scores[BLOCK_M], sums[BLOCK_M] = {0};
    find_max_scores(max_scores, scores, keys.count);
    if (op->dropout.rate > 0.0f) {
        TileDropout dropout = load_dropout(head, first, count);
        exponentiate_scores(scores, sums, head, keys, max_scores, &dropout, true);
    } else {
        exponentiate_scores(scores, sums, head, keys, max_scores, NULL, false);
    }

    alignas(Vector) float y[BLOCK_M * MAX_HEAD_SIZE];
    memset(y, 0, BLOCK_M * head->padded_size * sizeof *y);
    sum_over_keys(y, head, scores, head->values + key_offset, keys.count, count);
    for (size_t query = 0; query < count; query++) {
        unpack_rows(op->y + get_head_offset(head, first + query, head->hidden_size), head,
                    y + query * head->padded_size, head->hidden_size, 1, 1.0f / sums[query]);
        *get_lse_address(head, first + query) = max_scores[query] + logf(sums[query]);
    }
}

static void forward_heads(const void *job, Chunk chunk) {
    for (size_t task = chunk.first; task < chunk.end; task++) {
        AttentionHead head = load_head(job, task, chunk.thread_index);
        for (size_t first = 0; first < head.length; first += BLOCK_M) {
            forward_tile(&head, first);
        }
    }
}

typedef struct {
    QueryTile queries, d_y;
    float softmax_lse[BLOCK_M];
    float deltas[BLOCK_M]; // d_y . y: the probability-weighted mean of a query's probability
                           // gradients
    TileDropout dropout;
} BackwardTile;

// In place, converts `scores` to probabilities after dropout, and `gradients` from probability
// gradients to score gradients.
INLINE void softmax_backward(float *restrict scores, float *restrict gradients,
                             const BackwardTile *tile, size_t head, size_t first_key,
                             size_t key_count, bool use_dropout) {
    for (size_t key = 0; key < key_count; key++) {
        float *score = scores + key * BLOCK_M, *gradient = gradients + key * BLOCK_M;
#pragma omp simd
        for (int query = 0; query < BLOCK_M; query++) {
            float probability = fast_exp(score[query] - tile->softmax_lse[query]);
            float factor =
                use_dropout ? get_tile_dropout_factor(&tile->dropout, query, head, first_key + key)
                            : 1.0f;
            score[query] = probability * factor;
            gradient[query] = probability * (gradient[query] * factor - tile->deltas[query]);
        }
    }
}

static void load_backward_tile(BackwardTile *tile, const AttentionHead *head, size_t first,
                               size_t count) {
    const AttentionOp *op = head->op;
    load_tile(&tile->queries, head, op->qkv, 3 * head->hidden_size, first, head->scale);
    load_tile(&tile->d_y, head, op->d_y, head->hidden_size, first, 1.0f);
    tile->dropout = load_dropout(head, first, count);
    memset(tile->softmax_lse, 0, sizeof tile->softmax_lse);
    memset(tile->deltas, 0, sizeof tile->deltas);
    for (size_t query = 0; query < count; query++) {
        size_t offset = get_head_offset(head, first + query, head->hidden_size);
        tile->softmax_lse[query] = *get_lse_address(head, first + query);
        tile->deltas[query] = dot_product(op->d_y + offset, op->y + offset, op->head_size);
    }
}

static void backward_tile(float *d_keys, float *d_values, const AttentionHead *head, size_t first) {
    size_t count = size_min(BLOCK_M, head->length - first);
    BackwardTile tile;
    load_backward_tile(&tile, head, first, count);
    alignas(Vector) float scores[BLOCK_N * BLOCK_M], gradients[BLOCK_N * BLOCK_M];
    alignas(Vector) float d_queries[BLOCK_M * MAX_HEAD_SIZE];
    memset(d_queries, 0, BLOCK_M * head->padded_size * sizeof *d_queries);
    KeyRange keys = get_key_range(head, first);
    for (size_t key = keys.first, end = key + keys.count; key < end; key += BLOCK_N) {
        size_t key_count = size_min(BLOCK_N, end - key), key_offset = key * head->padded_size;
        score_keys(scores, head, head->keys + key_offset, key_count, &tile.queries);
        mask_scores(scores, head->op->window, (KeyRange){key, key_count}, (int)first);
        score_keys(gradients, head, head->values + key_offset, key_count, &tile.d_y);
        if (head->op->dropout.rate > 0.0f) {
            softmax_backward(scores, gradients, &tile, head->head, key, key_count, true);
        } else {
            softmax_backward(scores, gradients, &tile, head->head, key, key_count, false);
        }
        sum_over_queries(d_values + key_offset, head, scores, &tile.d_y, key_count, count);
        sum_over_queries(d_keys + key_offset, head, gradients, &tile.queries, key_count, count);
        sum_over_keys(d_queries, head, gradients, head->keys + key_offset, key_count, count);
    }
    size_t stride = 3 * head->hidden_size;
    unpack_rows(head->op->d_qkv + get_head_offset(head, first, stride), head, d_queries, stride,
                count, head->scale);
}

static void backward_heads(const void *job, Chunk chunk) {
    for (size_t task = chunk.first; task < chunk.end; task++) {
        AttentionHead head = load_head(job, task, chunk.thread_index);
        size_t float_count = round_up(head.length, TILE_ROWS) * head.padded_size,
               stride = 3 * head.hidden_size;
        float *d_keys = head.temporary, *d_values = d_keys + float_count;
        memset(d_keys, 0, 2 * float_count * sizeof *d_keys);
        for (size_t first = 0; first < head.length; first += BLOCK_M) {
            backward_tile(d_keys, d_values, &head, first);
        }
        float *d_queries = head.op->d_qkv + get_head_offset(&head, 0, stride);
        unpack_rows(d_queries + head.hidden_size, &head, d_keys, stride, head.length, 1.0f);
        unpack_rows(d_queries + 2 * head.hidden_size, &head, d_values, stride, head.length, 1.0f);
    }
}

static void run_attention(const KernelContext *context, const AttentionOp *op,
                          ChunkFunction *task_function) {
    if (op->sequence_count == 0) {
        return;
    }
    AttentionJob job = {op, NULL,
                        round_up(op->max_sequence_length, TILE_ROWS) *
                            size_max(op->head_size, TILE_COLUMNS)};
    job.workspaces =
        get_workspace_floats(context, 4 * job.matrix_size * parallel_get_thread_count());
    if (!job.workspaces) {
        return;
    }
    size_t length = divide_up(op->token_count, op->sequence_count);
    size_t grain = parallel_get_grain_size(length * (length + 4 * op->head_size));
    parallel_for((size_t)op->sequence_count * op->head_count, grain, task_function, &job);
}

void CPU(attention_forward)(const KernelContext *context, const AttentionOp *op) {
    run_attention(context, op, forward_heads);
}

void CPU(attention_backward)(const KernelContext *context, const AttentionOp *op) {
    run_attention(context, op, backward_heads);
}
