#include "bench/native/all_reduce.h"

#include "runtime/tape.h"

enum { REPEAT_COUNT = 10, PATTERN_PERIOD = 251 };

// Uses integer values, whose sum is exact in any order.
static Status check_all_reduce(Tensor *tensor, Tape *tape, Communicator *comm) {
    size_t count = tensor_count_elements(tensor);
    float *host = TAPE_ALLOC_HOST(tape, float, count);
    for (size_t i = 0; i < count; i++) {
        host[i] = (float)(i % PATTERN_PERIOD + comm->rank);
    }
    device_upload(tape->device, tensor->values, host, count * sizeof *host);
    TRY(comm_all_reduce(comm, tensor->values, count));
    TRY(tape_read(host, tape, tensor));
    size_t sum_of_ranks = (size_t)comm->size * (comm->size - 1) / 2;
    for (size_t i = 0; i < count; i++) {
        float expected = (float)(i % PATTERN_PERIOD * comm->size + sum_of_ranks);
        if (host[i] != expected) {
            return error_failed("all-reduce: element %zu of %zu is %g, expected %g", i, count,
                                host[i], expected);
        }
    }
    return STATUS_OK;
}

static Status time_all_reduce(double *seconds, Tensor *tensor, Device *device, Communicator *comm) {
    device_zero(device, tensor->values, tensor_count_elements(tensor) * sizeof(float));
    TRY(device_synchronize(device));
    TRY(comm_barrier(comm));
    int64_t start = g_get_monotonic_time();
    for (int i = 0; i < REPEAT_COUNT; i++) {
        TRY(comm_all_reduce(comm, tensor->values, tensor_count_elements(tensor)));
    }
    TRY(device_synchronize(device));
    *seconds = (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC / REPEAT_COUNT;
    return STATUS_OK;
}

Status bench_all_reduce(json_t *results, Communicator *comm, Device *device) {
    static const int counts[] = {1 << 8, 1 << 18, 1 << 21}; // up to about one MiniLM layer
    g_autoptr(Tape) tape = tape_new(device);
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        tape_begin(tape, false);
        Tensor *tensor = tape_alloc_tensor(tape, 1, counts[i]);
        double seconds = 0;
        TRY(check_all_reduce(tensor, tape, comm));
        TRY(time_all_reduce(&seconds, tensor, device, comm));
        int bytes = counts[i] * (int)sizeof(float);
        double sent_bytes = 2.0 * (comm->size - 1) / comm->size * bytes;
        json_array_append_new(results, json_pack("{s:i, s:i, s:f, s:o}", "ranks", comm->size,
                                                 "bytes", bytes, "ms", seconds * 1e3, "gb_per_s",
                                                 json_make_number(sent_bytes / seconds / 1e9)));
    }
    return STATUS_OK;
}
