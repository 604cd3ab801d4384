#include "trainer/throughput.h"

#include "trainer/prefetch.h"

static void add_counters(Throughput *throughput, const Tape *tape, int64_t step, int sign) {
    throughput_add(throughput,
                   (Throughput){sign * step, sign * tape->token_count, sign * tape->edge_count,
                                sign * g_get_monotonic_time(), sign * prefetcher_get_wait_time()});
}

void throughput_start(Throughput *throughput, const Tape *tape, int64_t step) {
    add_counters(throughput, tape, step, -1);
}

void throughput_stop(Throughput *throughput, const Tape *tape, int64_t step) {
    add_counters(throughput, tape, step, 1);
}

void throughput_add(Throughput *total, Throughput addend) {
    total->step_count += addend.step_count;
    total->token_count += addend.token_count;
    total->edge_count += addend.edge_count;
    total->elapsed_time += addend.elapsed_time;
    total->wait_time += addend.wait_time;
}

Status throughput_reduce(Throughput *total, Throughput throughput, Communicator *group) {
    g_autofree Throughput *ranks = g_new0(Throughput, group->size);
    ranks[group->rank] = throughput;
    TRY(comm_all_reduce_or(group, ranks, group->size * sizeof *ranks));
    *total = (Throughput){.step_count = throughput.step_count, .elapsed_time = 1};
    for (int rank = 0; rank < group->size; rank++) {
        total->token_count += ranks[rank].token_count;
        total->edge_count += ranks[rank].edge_count;
        total->elapsed_time = MAX(total->elapsed_time, ranks[rank].elapsed_time);
        total->wait_time = MAX(total->wait_time, ranks[rank].wait_time);
    }
    return STATUS_OK;
}

static double get_seconds(Throughput throughput) {
    return (double)throughput.elapsed_time / G_USEC_PER_SEC;
}

json_t *throughput_to_json(Throughput throughput) {
    double seconds = get_seconds(throughput);
    json_t *values = json_pack("{s:f, s:f}", "step_seconds",
                               seconds / (double)throughput.step_count, "data_wait_share",
                               (double)throughput.wait_time / (double)throughput.elapsed_time);
    if (throughput.token_count > 0) {
        json_object_set_new(values, "tokens_per_second",
                            json_real((double)throughput.token_count / seconds));
    }
    if (throughput.edge_count > 0) {
        json_object_set_new(values, "edges_per_second",
                            json_real((double)throughput.edge_count / seconds));
    }
    return values;
}

void throughput_append_text(GString *text, Throughput throughput) {
    double seconds = get_seconds(throughput);
    g_string_append_printf(text, "%.1f ms/step", 1000 * seconds / (double)throughput.step_count);
    if (throughput.token_count > 0) {
        g_string_append_printf(text, ", %.0f tokens/s", (double)throughput.token_count / seconds);
    }
    if (throughput.edge_count > 0) {
        g_string_append_printf(text, ", %.0f edges/s", (double)throughput.edge_count / seconds);
    }
    g_string_append_printf(text, ", %.0f%% data wait",
                           100.0 * (double)throughput.wait_time / (double)throughput.elapsed_time);
}
