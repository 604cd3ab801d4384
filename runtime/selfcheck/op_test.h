// An op test case, and the buffers of one run of it. Each buffer is on the device between guard
// bytes and has a float64 reference on the host, which is looked up by the device pointer in the
// op's struct.
#pragma once

#include "base/random.h"
#include "runtime/selfcheck/selfcheck.h"

typedef struct OpTest OpTest;

typedef struct {
    void (*prepare)(OpTest *test);       // allocates buffers and sets the op's pointers
    void (*run_reference)(OpTest *test); // forward and backward in float64, on the references
    void (*run_kernels)(OpTest *test);   // forward and backward on the device
} OpTestVTable;

// The fp32 buffers behind a Bf16LinearOp.
typedef struct {
    float *y, *d_x, *d_weight;
    const float *x, *weight, *d_y;
    int row_count, input_size, output_size;
} LinearTestOp;

// NOLINTNEXTLINE(bugprone-tagged-union-member-count): `vtable` selects the member, not `precision`
typedef struct {
    const OpTestVTable *vtable;
    char *name;
    bool quick;
    bool misaligned; // buffers are only 4-byte aligned
    Precision precision;
    int variant; // defined by the vtable's functions
    union {      // sizes and flags; `prepare` adds the pointers
        MatmulOp matmul;
        ColumnSumOp column_sum;
        CopyOp copy;
        CopySegmentsOp copy_segments;
        RankOp rank;
        GatherOp gather;
        ActivationOp activation;
        LayerNormOp layer_norm;
        L2NormalizeOp l2_normalize;
        AttentionOp attention;
        RopeOp rope;
        GegluOp geglu;
        Gatv2Op gatv2;
        ConvolutionOp convolution;
        MaxPoolOp max_pool;
        GruOp gru;
        CrossEntropyOp cross_entropy;
        MixtureOp mixture;
        LossOp loss;
        SumSquaresOp sum_squares;
        AdamwOp adamw;
        LinearTestOp linear;
        PtxProbeOp ptx_probe;
    };
} OpTestCase;

typedef enum {
    ROLE_CONSTANT,
    ROLE_INPUT,
    ROLE_OUTPUT,
    ROLE_INPUT_OUTPUT,
    ROLE_WORKSPACE
} BufferRole;

typedef struct OpTestBuffer OpTestBuffer;
struct OpTestBuffer {
    const char *name;
    BufferRole role;
    size_t bytes;
    void *allocation, *memory;    // on the device: with and without the guards
    void *initial;                // on the host: the initial contents of `memory`
    double *reference;            // [bytes / 4]; NULL for constants and workspaces
    const OpTestBuffer *gradient; // of this input or output, or NULL
};

struct OpTest {
    OpTestCase spec;
    Device *device;
    KernelContext context; // provides poisoned, guarded workspaces
    Random random;
    float quantum; // of random values: OP_TEST_QUANTUM, unless `prepare` changes it
    GPtrArray *buffers;
    const float *x_bias; // of a kernel that fuses a bias, or NULL
    float *d_x_bias;
};

// Returns all cases for a CPU or a GPU, as an array of OpTestCase.
GArray *op_cases_new(bool is_gpu);
void op_cases_add(GArray *cases, OpTestCase spec, const char *format, ...) G_GNUC_PRINTF(3, 4);
void op_cases_add_matrix(GArray *cases);
void op_cases_add_rowwise(GArray *cases);
void op_cases_add_batching(GArray *cases);
void op_cases_add_attention(GArray *cases);
void op_cases_add_modernbert(GArray *cases);
void op_cases_add_gatv2(GArray *cases);
void op_cases_add_convolution(GArray *cases);
void op_cases_add_classifier(GArray *cases);
void op_cases_add_ranking(GArray *cases);
void op_cases_add_optimizer(GArray *cases);
void op_cases_add_gpu_only(GArray *cases);

// What the cases of the fused bf16 kernels share with the fp32 ones.
enum { NORM_PLAIN, NORM_RESIDUAL, NORM_INFERENCE, NORM_LARGE_MEAN, NORM_PRE_NORM }; // of LayerNorm
extern const OpTestVTable op_test_activation, op_test_layer_norm;
void op_test_run_flash_attention(OpTest *test);
// Returns a bf16 copy of `values`.
uint16_t *op_test_convert_to_bf16(OpTest *test, const float *values, int count);
void op_test_convert_to_fp32(OpTest *test, float *values, uint16_t *copy, int count);

Status op_test_new(OpTest **out, Device *device, const OpTestCase *spec);
void op_test_free(OpTest *test);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OpTest, op_test_free)
// Resets the references of outputs to 0 and of input-outputs to their initial values, then runs the
// reference implementation, which may therefore accumulate into every output.
void op_test_run_reference(OpTest *test);
Status op_test_compare_results(SelfcheckResult *result, OpTest *test);

// These return device memory. Random values are in [low, high] and are odd multiples of
// OP_TEST_QUANTUM. A sum of three is thus exact and nonzero, so fp32 and float64 take the same
// branch of a piecewise function.
constexpr float OP_TEST_QUANTUM = 0x1p-16f;
constexpr float OP_TEST_LOSS_WEIGHT = 0.75f;
const void *op_test_add_constant(OpTest *test, const char *name, const void *host, size_t bytes);
float *op_test_add_random(OpTest *test, const char *name, BufferRole role, size_t count, float low,
                          float high);
float *op_test_add_input(OpTest *test, const char *name, size_t count); // in [-2, 2]
// Poisoned, or random if the op accumulates into it.
float *op_test_add_output(OpTest *test, const char *name, size_t count, bool accumulate);
// The gradient of `value_memory`: an output if that is an input, and an input if it is an output.
float *op_test_add_gradient(OpTest *test, const char *name, const float *value_memory,
                            bool accumulate);
void op_test_init_dropout(OpTest *test, Dropout *dropout, int row_count); // keeps dropout->rate

// Returns a buffer for an op's y_bf16 in a GPU's bf16 cases, and otherwise NULL.
uint16_t *op_test_alloc_bf16(OpTest *test, int row_count, int column_count);
// Sets `y` to `y_bf16` through a GEMM with the identity, which tests both the copy and its use.
void op_test_widen_bf16(OpTest *test, float *y, uint16_t *y_bf16, int row_count, int column_count);

// These take a device pointer, and return NULL for NULL.
double *op_test_get_reference(const OpTest *test, const float *memory);
const void *op_test_get_initial(const OpTest *test, const void *memory);
Dropout op_test_get_host_dropout(const OpTest *test, Dropout dropout);

#define OP_TEST_RUN(test, kernel, op) (test)->device->kernels->kernel(&(test)->context, op)

static inline double reference_dot(const double *a, const double *b, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

// y += scale x
static inline void reference_axpy(double *y, double scale, const double *x, int count) {
    for (int i = 0; i < count; i++) {
        y[i] += scale * x[i];
    }
}

// Converts `scores` to probabilities in place, and returns their log-sum-exp.
double reference_softmax(double *scores, int count);
// Converts `gradient` in place, from that of the probabilities to that of the scores.
void reference_softmax_backward(double *gradient, const double *probabilities, int count);
