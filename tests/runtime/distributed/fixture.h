// Helpers that start several ranks with the real mpiexec, and compare their run with a single-rank
// run.
#pragma once

#include "tests/support/runs.h"

#include "models/common/model_file.h"

#include <math.h>

// Open MPI must be allowed to run as root and to oversubscribe CI's cores. `timeout` turns a hang
// into a failure.
#define LAUNCH                                                                                     \
    "env", "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",                         \
        "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe", "timeout", "300", MPIEXEC
#define RANKS(count) LAUNCH, "-n", #count

enum { SKIP_EXIT_STATUS = 77 };

static inline bool has_mpi(void) {
    if (!*MPIEXEC) {
        puts("skipped: the build found no MPI");
    }
    return *MPIEXEC;
}

static inline int count_occurrences(const char *text, const char *substring) {
    int count = 0;
    for (; (text = strstr(text, substring)); text++) {
        count++;
    }
    return count;
}

// Takes ownership of `result`. `message` must be the job's only error.
static inline void assert_job_fails(ProcessResult *result, Status status, const char *message) {
    assert_contains(result->err, message);
    assert_int_equal(count_occurrences(result->err, "rtlens: error:"), 1);
    assert_int_equal(result->exit_status, status);
    process_result_free(result);
}

static inline void assert_same_losses(const char *name, const char *reference) {
    for (ModelComponent component = 0; component <= COMPONENT_ROUTER; component++) {
        assert_curve_near(name, reference, model_component_names[component], "loss", 2e-5);
        assert_curve_near(name, reference, model_component_names[component], "gradient_norm", 2e-4);
    }
}

// Returns the weights of one component of run `name`, in the flat layout. `tensors` receives their
// names and addresses.
static inline float *read_weights(GArray *tensors, GStringChunk *names, const char *name,
                                  ModelComponent component) {
    g_autoptr(Device) device = NULL;
    g_autoptr(Locator) locator = NULL;
    assert_ok(device_open(&device, DEVICE_CPU, 0));
    assert_ok(model_file_read_for_training(&locator, device, get_temp_path(name)));
    const Parameters *parameters = locator_get_parameters(locator, component);
    float *flat = parameters_download(parameters, parameters->values);
    parameters_list_tensors(g_array_set_size(tensors, 0), names, parameters, flat, "");
    return flat;
}

static inline double compute_l2_distance(const float *a, const float *b, size_t first,
                                         size_t count) {
    double squares = 0;
    for (size_t i = first; i < first + count; i++) {
        squares += pow(a[i] - b[i], 2);
    }
    return sqrt(squares);
}

// Adam scales every gradient to a full step, even one that is only rounding error. Softmax is
// shift-invariant, so that applies to a key's bias, and to GATv2's target term wherever LeakyReLU
// has the same slope for all of a node's edges.
static inline double get_weight_tolerance(const char *name) {
    if (g_str_has_suffix(name, "key.bias")) {
        return INFINITY;
    }
    return strstr(name, "lin_r") ? 2e-2 : 2e-3;
}

// Asserts that each tensor is close to that of run `reference`, relative to how far training moved
// it from its value in run `untrained`.
static inline void assert_same_weights(const char *name, const char *reference,
                                       const char *untrained) {
    g_autoptr(GArray) tensors = g_array_new(FALSE, FALSE, sizeof(NamedTensor));
    g_autoptr(GStringChunk) names = g_string_chunk_new(4096);
    for (ModelComponent component = 0; component <= COMPONENT_ROUTER; component++) {
        g_autofree float *initial = read_weights(tensors, names, untrained, component);
        g_autofree float *expected = read_weights(tensors, names, reference, component);
        g_autofree float *actual = read_weights(tensors, names, name, component);
        for (guint i = 0; i < tensors->len; i++) {
            NamedTensor tensor = g_array_index(tensors, NamedTensor, i);
            size_t offset = (size_t)(tensor.values - actual);
            size_t count =
                tensor.shape.sizes[0] * (tensor.shape.rank > 1 ? tensor.shape.sizes[1] : 1);
            double update_norm = compute_l2_distance(expected, initial, offset, count);
            double error = compute_l2_distance(expected, actual, offset, count);
            if (!(error / update_norm <= get_weight_tolerance(tensor.name))) {
                fail_msg("%s's %s moved by %g, and differs from the reference by %g",
                         model_component_names[component], tensor.name, update_norm, error);
            }
        }
    }
}

#define UNTRAINED                                                                                  \
    "text.epochs=0", "local.epochs=0", "glide.epochs=0", "router.epochs=0", "splits=[]"
