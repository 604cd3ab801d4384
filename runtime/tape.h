// The reverse-mode autodiff tape. It records one step's ops and owns the step's tensors and memory.
//
// Ops return no status, so that model code reads like its equations: the device stores the first
// error, and the next tape_read or device_synchronize reports it.
#pragma once

#include "runtime/arena.h"
#include "runtime/tensor.h"

typedef struct Tape Tape;
typedef void (*BackwardFunction)(Tape *tape, void *state, Tensor *output);

struct Tape {
    Device *device;
    bool training; // ops are recorded and dropout is enabled
    Arena arena;
    bool is_capturing;  // see tape_begin_graph_capture
    Arena upload_arena; // uploads of a captured step; never reused within the step
    GPtrArray *host_memory;
    GArray *records;         // those whose backward pass has not run yet
    GHashTable *weight_uses; // maps a parameter's Tensor to its WeightUse
    GArray *free_buffers;
    uint32_t next_salt;
    int64_t token_count, edge_count; // that models have encoded in training, over all steps
    float *loss; // [1] on the device, or NULL: the loss accumulator; its address is part of a CUDA
                 // graph's key
};

Tape *tape_new(Device *device);
void tape_free(Tape *tape);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tape, tape_free)

// Starts a step, invalidating the previous step's tensors and memory.
void tape_begin(Tape *tape, bool training);

// For a launch-bound GPU step, of at most `max_row_count` rows: captures the rest of the step as a
// CUDA graph, replayed when its shapes recur, and returns the padded row count. The padding must
// hold finite values and feed no loss. For any other step it returns `row_count`.
int tape_begin_graph_capture(Tape *tape, int row_count, int max_row_count);
// Like tape_begin_graph_capture, for a step of any size whose padding is costly: it adds at most
// `max_padding` rows, a power of two.
int tape_begin_tight_graph_capture(Tape *tape, int row_count, int max_padding);
// Submits the captured work. tape_begin and tape_read call it too.
void tape_end_graph_capture(Tape *tape);

// Adds the gradient of the recorded losses to the parameters' gradients.
void tape_backward(Tape *tape);
// Runs part of the backward pass: the records from the last down to `first_record`.
void tape_backward_to(Tape *tape, guint first_record);

// How this step uses a parameter. If its ops declare nothing, any row may receive a gradient at any
// record.
typedef struct {
    guint first_record;  // the gradient is complete once this record has run
    const int32_t *rows; // on the host: the only rows that receive a gradient, or NULL for all
    int row_count;
} WeightUse;
WeightUse tape_get_weight_use(const Tape *tape, const Tensor *parameter);

// Uploads the matrix `host` as a tensor that needs no gradient.
Tensor *tape_make_constant(Tape *tape, const float *host, int row_count, int column_count);
Status tape_read(float *host, Tape *tape, const Tensor *tensor);

// Outside training, lets a stack of layers run in one layer's memory: copies `output` into `input`,
// which has the same shape, frees everything allocated since `mark`, and returns `input`. In
// training it returns `output`.
Tensor *tape_reuse_buffer(Tape *tape, ArenaMark mark, Tensor *input, Tensor *output);

// Dropout for packed examples: example i has key keys[i] and rows [offsets[i], offsets[i + 1]), or
// only row i if `offsets` is NULL. Outside training, dropout is disabled and the arrays are not
// read.
Dropout tape_make_dropout(Tape *tape, double rate, const uint32_t *keys, const int32_t *offsets,
                          int count);

// The interface for implementing ops. All memory is valid until the step ends.

float *tape_alloc_floats(Tape *tape, size_t count);
void *tape_upload(Tape *tape, const void *host, size_t bytes);
void *tape_alloc_host(Tape *tape, size_t bytes); // zeroed
#define TAPE_ALLOC_HOST(tape, Type, count)                                                         \
    ((Type *)tape_alloc_host(tape, sizeof(Type) * (size_t)(count)))

// For sizes that are only upper bounds: returns `count`, rounded up to a power of two during graph
// capture.
int tape_round_up_bound(const Tape *tape, int count);
// tape->loss += the sum of `count` values.
void tape_add_loss(Tape *tape, const float *values, int count);

// Allocates `tensor`'s bf16 copy for its producer to fill. Returns NULL unless GEMMs on this device
// read bf16.
uint16_t *tape_alloc_bf16(Tape *tape, Tensor *tensor);

Tensor *tape_alloc_tensor(Tape *tape, int row_count, int column_count);

// Returns `dropout` with a salt that is unique within this step.
Dropout tape_salt_dropout(Tape *tape, Dropout dropout);

// In training, schedules `backward` to run on a copy of `state` once the gradient of `output` is
// complete. `output` is NULL for a loss.
void tape_record(Tape *tape, BackwardFunction backward, Tensor *output, const void *state,
                 size_t bytes);

// Call before tape_record for an `input` that may be a parameter, so that the all-reduce of its
// gradient can overlap the backward pass. Either all of a step's ops on a parameter call this, or
// none does.
void tape_declare_weight_use(Tape *tape, Tensor *input, const int32_t *rows, int row_count);

// For kernels that overwrite their output: the first returns a buffer of `tensor`'s size for one
// op's partial gradient, and the second accumulates it and takes ownership of it.
float *tape_alloc_partial_gradient(Tape *tape, const Tensor *tensor);
void tape_add_partial_gradient(Tape *tape, Tensor *tensor, float *partial_gradient);

// For kernels that can accumulate: returns `tensor`'s gradient buffer, and sets `accumulate` if it
// already holds a gradient.
float *tape_get_gradient(Tape *tape, Tensor *tensor, bool *accumulate);
// Like tape_get_gradient, but zeroes a new buffer, for kernels that write only some rows.
float *tape_get_gradient_accumulator(Tape *tape, Tensor *tensor);

// Runs the copies that the host array `segments` describes.
void tape_copy_segments(Tape *tape, const CopySegment *segments, int count);

// y = x or y += x, for contiguous matrices with the dimensions of `shape`.
void tape_copy(Tape *tape, float *y, const float *x, const Tensor *shape, bool accumulate);
