// One rank of a test job: `collectives_driver cpu|cuda TIMEOUT_SECONDS SCENARIO`. Exits with 0 if
// every check passes.
#include "base/log.h"
#include "runtime/layers.h"
#include "trainer/gradients.h"
#include "trainer/job.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static bool is_last_rank(const Communicator *comm) {
    return comm->rank == comm->size - 1;
}

// The magnitudes vary widely, so that the summation order affects the result's bits.
static float make_summand(int rank, size_t index) {
    Random random = random_fork(random_fork((Random){1}, rank), index);
    return ldexpf(random_uniform(&random, -1.0f, 1.0f), (int)random_below(&random, 16));
}

static Status check_all_reduce(Job job, Tape *tape, size_t count) {
    tape_begin(tape, false);
    float *values = TAPE_ALLOC_HOST(tape, float, count);
    for (size_t i = 0; i < count; i++) {
        values[i] = make_summand(job.group->rank, i);
    }
    Tensor *tensor = tape_make_constant(tape, values, 1, (int)count);
    TRY(comm_all_reduce(job.group, tensor->values, count));
    TRY(tape_read(values, tape, tensor));
    for (size_t i = 0; i < count; i++) {
        float expected = 0;
        for (int rank = 0; rank < job.group->size; rank++) {
            expected += make_summand(rank, i);
        }
        if (values[i] != expected) {
            return error_failed("all-reduce: element %zu of %zu is %a, expected %a", i, count,
                                values[i], expected);
        }
    }
    return STATUS_OK;
}

static Status check_all_reduce_or(Communicator *comm, size_t count) {
    g_autofree uint32_t *numbers = g_new0(uint32_t, count);
    for (size_t i = comm->rank; i < count; i += comm->size) {
        numbers[i] = (uint32_t)i;
    }
    TRY(comm_all_reduce_or(comm, numbers, count * sizeof *numbers));
    for (size_t i = 0; i < count; i++) {
        TRY(numbers[i] == i ? STATUS_OK
                            : error_failed("OR all-reduce: element %zu is %u", i, numbers[i]));
    }
    return STATUS_OK;
}

static Status check_broadcast(Communicator *comm) {
    int value = 1 << (comm->rank + 1);
    TRY(comm_broadcast(comm, &value, sizeof value));
    TRY(value == 2 ? STATUS_OK : error_failed("broadcast: the value is %d, expected 2", value));
    return comm_barrier(comm);
}

static Status run_collectives(Job job, Tape *tape) {
    static const size_t counts[] = {0, 1, 2, 1025, 40000, (1 << 20) + 7};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        TRY(check_all_reduce(job, tape, counts[i]));
        TRY(check_all_reduce_or(job.group, counts[i]));
    }
    return check_broadcast(job.group);
}

// An embedding table and a layer stack that fills several gradient buckets. The second layer is
// applied again at the top.
enum { TABLE_ROW_COUNT = 4096, EMBEDDING_SIZE = 16, HIDDEN_SIZE = 512, LAYER_COUNT = 5 };

typedef struct {
    Parameters *parameters;
    Tensor *table;
    Linear layers[LAYER_COUNT];
} Network;

static Status network_new(Network *network, Device *device) {
    Parameters *parameters = network->parameters = parameters_new(device);
    network->table = parameters_add_matrix(parameters, "table", "weight", TABLE_ROW_COUNT,
                                           EMBEDDING_SIZE, (Initializer){.stddev = 1});
    for (int i = 0; i < LAYER_COUNT; i++) {
        network->layers[i] =
            linear_new(parameters, "layer", i == 0 ? EMBEDDING_SIZE : HIDDEN_SIZE, HIDDEN_SIZE);
    }
    TRY(parameters_allocate(parameters));
    parameters_initialize(parameters, (Random){2});
    return STATUS_OK;
}

// An example is the mean of `lookup_count` rows. With several ranks, the last has no examples.
static void run_forward(Tape *tape, const Network *network, const Communicator *comm,
                        int lookup_count) {
    enum { BATCH_SIZE = 4 };
    int32_t *rows = TAPE_ALLOC_HOST(tape, int32_t, BATCH_SIZE *lookup_count);
    int32_t *offsets = TAPE_ALLOC_HOST(tape, int32_t, BATCH_SIZE + 1);
    uint8_t *labels = TAPE_ALLOC_HOST(tape, uint8_t, BATCH_SIZE *HIDDEN_SIZE);
    int count = 0;
    for (int example = 0; example < BATCH_SIZE; example++) {
        if (example % MAX(comm->size - 1, 1) == comm->rank) {
            for (int i = 0; i < lookup_count; i++) {
                rows[count * lookup_count + i] =
                    (example * lookup_count * 2 / 3 + i) * 7 % TABLE_ROW_COUNT;
            }
            memset(labels + count * HIDDEN_SIZE, LABEL_NEGATIVE, HIDDEN_SIZE);
            labels[count * HIDDEN_SIZE + example] = LABEL_POSITIVE;
            count++;
            offsets[count] = count * lookup_count;
        }
    }
    Tensor *x = op_embedding(tape, network->table, rows, count * lookup_count);
    x = op_mean_pool(tape, x, offsets, count);
    for (int i = 0; i < LAYER_COUNT; i++) {
        x = linear_apply(tape, network->layers[i], x);
    }
    x = linear_apply(tape, network->layers[1], x);
    op_loss(tape, x, (RankingLoss){LOSS_CONTRASTIVE, 1.0, labels, BATCH_SIZE});
}

typedef struct {
    const volatile float *gradient;
    float sum;
} ExpectedGradient;

// Runs last in the backward pass, and waits until the top layer's gradient has been all-reduced.
// With three or more ranks it returns only if the all-reduce overlaps the backward pass.
static void wait_for_all_reduce(Tape *, void *state, Tensor *) {
    const ExpectedGradient *expected = state;
    while (fabsf(*expected->gradient / expected->sum - 1) > 1e-3f) {
        g_usleep(1000);
    }
}

static Status compute_gradients(float **out, Tape *tape, const Network *network, Communicator *comm,
                                int lookup_count, const float *single_rank) {
    Parameters *parameters = network->parameters;
    TRY(parameters_set_trainable(parameters, true));
    tape_begin(tape, true);
    if (single_rank && !tape->device->is_gpu && comm_is_root(comm)) {
        const float *top = network->layers[LAYER_COUNT - 1].weight->gradients;
        tape_record(tape, wait_for_all_reduce, NULL,
                    &(ExpectedGradient){top, single_rank[top - parameters->gradients]},
                    sizeof(ExpectedGradient));
    }
    run_forward(tape, network, comm, lookup_count);
    TRY(gradients_compute(parameters, tape, comm, false));
    *out = parameters_download(parameters, parameters->gradients);
    return device_synchronize(tape->device);
}

static Status compare_gradients(const float *distributed, const float *single_rank,
                                const Parameters *parameters) {
    for (guint i = 0; i < parameters->list->len; i++) {
        const Parameter *parameter = parameters->list->pdata[i];
        double squared_error = 0;
        double squared_norm = 0;
        for (size_t j = 0; j < tensor_count_elements(&parameter->tensor); j++) {
            squared_error +=
                pow(distributed[parameter->offset + j] - single_rank[parameter->offset + j], 2);
            squared_norm += pow(single_rank[parameter->offset + j], 2);
        }
        if (!(sqrt(squared_error / squared_norm) < 1e-5)) {
            return error_failed("parameter %u's gradient has a relative error of %g", i,
                                sqrt(squared_error / squared_norm));
        }
    }
    return STATUS_OK;
}

static Status run_gradients(Job job, Tape *tape) {
    static const int lookup_count[] = {3, TABLE_ROW_COUNT /
                                              4}; // sparse, then dense all-reduce of the table
    Network network;
    Status status = network_new(&network, job.device);
    g_autoptr(Parameters) parameters = network.parameters;
    TRY(status);
    for (size_t i = 0; i < G_N_ELEMENTS(lookup_count); i++) {
        g_autofree float *single_rank = NULL;
        g_autofree float *distributed = NULL;
        TRY(compute_gradients(&single_rank, tape, &network, &(Communicator){.size = 1},
                              lookup_count[i], NULL));
        TRY(compute_gradients(&distributed, tape, &network, job.group, lookup_count[i],
                              single_rank));
        TRY(compare_gradients(distributed, single_rank, parameters));
    }
    return STATUS_OK;
}

// On a GPU, the other ranks then block in device_synchronize.
static Status run_stopped_rank(Job job, Tape *tape) {
    if (is_last_rank(job.group)) {
        raise(SIGSTOP);
    }
    return check_all_reduce(job, tape, 1);
}

static Status run_stuck_rank(Job job, Tape *tape) {
    while (is_last_rank(job.group)) {
        pause();
    }
    return check_all_reduce(job, tape, 1);
}

static Status run_slow_root(Job job, Tape *tape) {
    for (int i = 0; i < 5; i++) {
        g_usleep(comm_is_root(job.group) ? G_USEC_PER_SEC : 0);
        TRY(check_all_reduce(job, tape, 1));
    }
    return STATUS_OK;
}

static Status run_failing_rank(Job job, Tape *tape) {
    return is_last_rank(job.group) ? error_input("only this rank fails")
                                   : check_all_reduce(job, tape, 1);
}

static Status run_scenario(Job job, const char *name) {
    static const struct {
        const char *name;
        Status (*run)(Job, Tape *);
    } scenarios[] = {{"collectives", run_collectives}, {"gradients", run_gradients},
                     {"stopped", run_stopped_rank},    {"stuck", run_stuck_rank},
                     {"slow-root", run_slow_root},     {"failing", run_failing_rank}};
    g_autoptr(Tape) tape = tape_new(job.device);
    for (size_t i = 0; i < G_N_ELEMENTS(scenarios); i++) {
        if (g_str_equal(name, scenarios[i].name)) {
            return scenarios[i].run(job, tape);
        }
    }
    return error_input("unknown scenario '%s'", name);
}

int main(int argc, char **argv) {
    if (argc != 4) {
        return STATUS_BAD_INPUT;
    }
    Job job;
    Status status = job_start(&job, g_str_equal(argv[1], "cuda") ? DEVICE_CUDA : DEVICE_CPU,
                              PRECISION_FP32, g_ascii_strtod(argv[2], NULL));
    status = job_finish(&job, status == STATUS_OK ? run_scenario(job, argv[3]) : status);
    if (status != STATUS_OK) {
        log_error("%s", error_get_message());
    }
    return (int)status;
}
