// `rtlens ranks`: verifies and times all-reduce, to test a cluster before training.
#include "base/log.h"
#include "bench/native/all_reduce.h"
#include "cli/command.h"

static constexpr double TIMEOUT_SECONDS = 120;

static Status run_all_reduce_benchmark(json_t *results, Device **device, Communicator *comm,
                                       DeviceChoice device_choice) {
    TRY(device_open(device, device_choice, comm->local_rank));
    TRY(comm_attach_device(comm, *device));
    log_info("device: %s", device_get_name(*device));
    return bench_all_reduce(results, comm, *device);
}

static Status run_ranks_command(const Command *command, char **arguments) {
    g_autofree char *device_option = NULL;
    const GOptionEntry options[] = {
        {"device", 0, 0, G_OPTION_ARG_FILENAME, &device_option, "Where to run", "auto|cpu|cuda"},
        {0}};
    g_auto(GStrv) operands = NULL;
    int device_choice = 0;
    TRY(command_parse_arguments(&operands, command, arguments, options, 0, 0));
    TRY(choice_parse(&device_choice, "--device", device_option, device_choice_names));

    g_autoptr(json_t) results = json_array();
    g_autoptr(Device) device = NULL; // outlives the communicator
    g_autoptr(Communicator) comm = NULL;
    TRY(comm_open_with_mpi(&comm, TIMEOUT_SECONDS));
    Status status = run_all_reduce_benchmark(results, &device, comm, device_choice);
    if (status != STATUS_OK) {
        comm_abort(comm, status);
        return status;
    }
    for (size_t i = 0; comm_is_root(comm) && i < json_array_size(results); i++) {
        json_print_line(stdout, json_array_get(results, i));
    }
    return STATUS_OK;
}

const Command command_ranks = {
    .name = "ranks",
    .arguments = "",
    .summary = "Check and time all-reduce between ranks, over MPI or NCCL",
    .example = "srun --mpi=pmi2 rtlens ranks --device cuda",
    .run = run_ranks_command,
};
