// Communicator setup and teardown, abort after a failure, and the collectives on host memory.
#include "runtime/distributed/communicator_state.h"

#include "base/cpu_quota.h"
#include "base/log.h"
#include "base/parallel.h"
#include "base/plugin.h"

#include <dlfcn.h>
#include <math.h>
#include <sched.h>
#include <unistd.h>
#include <xxhash.h>

// How long a failed rank waits to learn whether all ranks failed with the same error.
constexpr double FAILURE_CONSENSUS_TIMEOUT_SECONDS = 2;
constexpr double EARLY_ABORT_TIMEOUT_SECONDS = 60;

static bool has_tried_mpi; // MPI can be initialized only once per process

typedef struct {
    const char *variable;
    int size;
} LaunchInfo;

// `srun --ntasks=N --pty bash` gives its shell the variables of N tasks, but a command typed there
// is one process. A step launched from that shell inherits SLURM_PTY_PORT, but its tasks read
// pipes.
static bool is_in_interactive_step(void) {
    const char *task_pid = g_getenv("SLURM_TASK_PID") ? g_getenv("SLURM_TASK_PID") : "0";
    g_autofree char *stdin_link = g_strdup_printf("/proc/%s/fd/0", task_pid);
    g_autofree char *stdin_path =
        g_getenv("SLURM_PTY_PORT") ? g_file_read_link(stdin_link, NULL) : NULL;
    return g_getenv("SLURM_PTY_PORT") && g_ascii_strtoll(task_pid, NULL, 10) != getpid() &&
           (!stdin_path || g_str_has_prefix(stdin_path, "/dev/pts/"));
}

// mpiexec's variables come first, because under Slurm it starts its daemons with srun. SLURM_NTASKS
// is not used: it is also set in a batch script, which is a single process.
static LaunchInfo detect_launcher(void) {
    // Both srun and MPICH's mpiexec set PMI_SIZE; only the latter sets MPI_LOCALNRANKS.
    bool ignores_srun = is_in_interactive_step();
    const char *const variables[] = {
        "OMPI_COMM_WORLD_SIZE", ignores_srun && !g_getenv("MPI_LOCALNRANKS") ? NULL : "PMI_SIZE",
        ignores_srun ? NULL : "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *text = variables[i] ? g_getenv(variables[i]) : NULL;
        gint64 size = 0;
        if (text && g_ascii_string_to_signed(text, 10, 1, G_MAXINT, &size, NULL)) {
            return (LaunchInfo){variables[i], (int)size};
        }
    }
    return (LaunchInfo){NULL, 1};
}

int comm_get_launch_size(void) {
    return detect_launcher().size;
}

static Status init_mpi(Communicator *comm, LaunchInfo launch, double timeout_seconds) {
    const void *symbol = NULL;
    // Open MPI's own plugins resolve its symbols from the global namespace.
    Plugin plugin = {"librtlens_mpi.so", "rtlens_transport", TRANSPORT_VERSION, "MPI", RTLD_GLOBAL};
    TRY(plugin_load(&symbol, plugin));
    const Transport *transport = symbol;

    CommState *state = comm->state = g_new0(CommState, 1);
    state->watchdog = watchdog_start(timeout_seconds);
    watchdog_begin_wait(state->watchdog);
    const char *error = transport->open(&state->topology);
    watchdog_end_wait(state->watchdog);
    TRY(comm_check_mpi_error(error));
    state->transport = transport;
    watchdog_set_transport(state->watchdog, transport, state->topology);
    if (launch.variable && state->topology.size != launch.size) {
        return error_failed("MPI sees %d. Start them with 'srun --mpi=pmi2' ('--mpi=pmix' for "
                            "Open MPI), or with the mpiexec of the MPI that rtlens was built with",
                            state->topology.size);
    }
    *comm = (Communicator){state->topology.rank, state->topology.size, state->topology.local_rank,
                           state};
    log_set_rank(comm->rank);
    return STATUS_OK;
}

// Sets the thread count by dividing each core among the ranks whose affinity mask includes it, and
// the CPU quota among the node's ranks.
static Status set_thread_count(Communicator *comm) {
    typedef struct {
        int node;
        cpu_set_t cores;
    } RankAffinity;
    g_autofree RankAffinity *affinities = g_new0(RankAffinity, comm->size);
    RankAffinity *own = &affinities[comm->rank];
    own->node = comm->state->topology.node;
    sched_getaffinity(0, sizeof own->cores, &own->cores);
    TRY(comm_all_reduce_or(comm, affinities, comm->size * sizeof *affinities));

    double core_count = 0;
    for (int core = 0; core < CPU_SETSIZE; core++) {
        int sharing_rank_count = 0;
        for (int rank = 0; rank < comm->size; rank++) {
            sharing_rank_count +=
                affinities[rank].node == own->node && CPU_ISSET(core, &affinities[rank].cores);
        }
        core_count += CPU_ISSET(core, &own->cores) ? 1.0 / sharing_rank_count : 0;
    }
    int local_rank_count = 0;
    for (int rank = 0; rank < comm->size; rank++) {
        local_rank_count += affinities[rank].node == own->node;
    }
    core_count = fmin(core_count, ceil(cpu_quota_read("/")) / local_rank_count);
    if (!parallel_get_requested_threads()) {
        parallel_set_thread_count(MAX(1, (int)(core_count + 1e-6)));
    }
    return STATUS_OK;
}

Status comm_open_with_mpi(Communicator **out, double timeout_seconds) {
    g_autoptr(Communicator) comm = g_new0(Communicator, 1);
    LaunchInfo launch = detect_launcher();
    has_tried_mpi = true;
    Status status = init_mpi(comm, launch, timeout_seconds);
    if (status != STATUS_OK && launch.size > 1) {
        return error_failed("the launcher started %d ranks (%s), but %s", launch.size,
                            launch.variable, error_get_message());
    }
    TRY(status);
    TRY(set_thread_count(comm));
    *out = g_steal_pointer(&comm);
    return STATUS_OK;
}

Status comm_open(Communicator **out, double timeout_seconds) {
    if (comm_get_launch_size() > 1) {
        return comm_open_with_mpi(out, timeout_seconds);
    }
    *out = g_new0(Communicator, 1);
    (*out)->size = 1;
    return STATUS_OK;
}

void comm_abort(Communicator *comm, Status status) {
    CommState *state = comm->state;
    const char *message = error_get_message();
    if (state &&
        !state->transport->all_ranks_agree(XXH3_64bits_withSeed(message, strlen(message), status),
                                           FAILURE_CONSENSUS_TIMEOUT_SECONDS)) {
        watchdog_abort_job(state->watchdog, status, message);
    }
}

Status comm_abort_early(Status status) {
    g_autofree char *message = g_strdup(error_get_message());
    g_autoptr(Communicator) comm = NULL;
    bool joined = !has_tried_mpi && comm_open(&comm, EARLY_ABORT_TIMEOUT_SECONDS) == STATUS_OK;
    error_set("%s", message);
    if (joined) {
        comm_abort(comm, status);
    }
    return status;
}

static void close_state(CommState *state) {
    watchdog_begin_wait(state->watchdog);
    comm_detach_device(state);
    if (state->transport) {
        state->transport->all_reduce_or(
            NULL,
            0); // a barrier, while the watchdog can still name a missing rank
        watchdog_set_transport(state->watchdog, NULL, state->topology);
        state->transport->close();
    }
    watchdog_stop(state->watchdog);
    g_free(state);
}

void comm_close(Communicator *comm) {
    if (comm->size > 1) {
        log_finalize_ranks();
    }
    g_clear_pointer(&comm->state, close_state);
    g_free(comm);
}

Status comm_all_reduce_or(Communicator *comm, void *bytes, size_t count) {
    CommState *state = comm->state;
    if (!state) {
        return STATUS_OK;
    }
    g_assert(state->pending_count == 0);
    watchdog_begin_wait(state->watchdog);
    const char *error = state->transport->all_reduce_or(bytes, count);
    watchdog_end_wait(state->watchdog);
    return comm_check_mpi_error(error);
}

Status comm_broadcast(Communicator *comm, void *bytes, size_t count) {
    if (!comm_is_root(comm)) {
        memset(bytes, 0, count);
    }
    return comm_all_reduce_or(comm, bytes, count);
}

Status comm_barrier(Communicator *comm) {
    return comm_all_reduce_or(comm, NULL, 0);
}
