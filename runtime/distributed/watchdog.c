#include "runtime/distributed/watchdog.h"

#include "base/log.h"

#include <stdatomic.h>
#include <unistd.h>

enum {
    TICK_MICROSECONDS = G_USEC_PER_SEC / 10,
    PING_TIMEOUT_TICKS = 10,
    ABORT_TIMEOUT_SECONDS = 10,
    MAX_LISTED_RANKS = 8,
};

// A rank that times out pings the others, whose watchdogs reply with their state.
typedef enum { CONTROL_NONE, CONTROL_PING, CONTROL_WAITING, CONTROL_WORKING } ControlMessage;
static const uint8_t control_messages[] = {CONTROL_NONE, CONTROL_PING, CONTROL_WAITING,
                                           CONTROL_WORKING};

struct Watchdog {
    double timeout_seconds;
    GThread *thread;
    atomic_uint begun_wait_count, ended_wait_count;

    GMutex lock; // guards the fields below; the thread holds it except while it sleeps
    GCond wake;
    bool stopping;
    const Transport *transport;
    RankTopology topology;
    const CollectiveOps *collectives;
    void *nccl_comm;
    bool pinged_by_lower_rank; // if so, that rank reports the timeout
};

[[noreturn]] static void abort_job(Watchdog *watchdog, Status status, const char *message) {
    log_error("%s", message);
    alarm(ABORT_TIMEOUT_SECONDS); // in case MPI_Abort hangs
    if (watchdog->transport) {
        g_usleep(
            2 *
            TICK_MICROSECONDS); // on abort, launchers drop output that they have not forwarded yet
        watchdog->transport->abort((int)status);
    }
    _exit((int)status);
}

void watchdog_abort_job(Watchdog *watchdog, Status status, const char *message) {
    g_mutex_lock(&watchdog->lock);
    abort_job(watchdog, status, message);
}

static bool is_waiting(Watchdog *watchdog) {
    return watchdog->begun_wait_count != watchdog->ended_wait_count ||
           (watchdog->nccl_comm && watchdog->collectives->is_busy(watchdog->nccl_comm));
}

// Replies to pings, and stores the replies to this rank's ping in `replies` unless it is NULL.
static void process_control_messages(Watchdog *watchdog, uint8_t *replies) {
    int rank = 0;
    uint8_t received = CONTROL_NONE;
    while (watchdog->transport && watchdog->transport->receive_control_message(&rank, &received)) {
        if (received == CONTROL_PING) {
            watchdog->pinged_by_lower_rank |= rank < watchdog->topology.rank;
            watchdog->transport->send_control_message(
                rank, &control_messages[is_waiting(watchdog) ? CONTROL_WAITING : CONTROL_WORKING]);
        } else if (replies) {
            replies[rank] = received;
        }
    }
}

static void poll_replies(Watchdog *watchdog, uint8_t *replies, int ticks) {
    for (int tick = 0; tick < ticks; tick++) {
        g_usleep(TICK_MICROSECONDS);
        process_control_messages(watchdog, replies);
    }
}

static void append_ranks(GString *message, const char *label, const uint8_t *replies, int size,
                         ControlMessage reply) {
    int match_count = 0;
    for (int rank = 0; rank < size; rank++) {
        if (replies[rank] == reply && match_count++ < MAX_LISTED_RANKS) {
            g_string_append_printf(message, "%s rank %d", match_count == 1 ? label : ",", rank);
        }
    }
    if (match_count > MAX_LISTED_RANKS) {
        g_string_append_printf(message, " and %d more", match_count - MAX_LISTED_RANKS);
    }
}

static void append_unresponsive_ranks(GString *message, Watchdog *watchdog) {
    RankTopology topology = watchdog->topology;
    g_autofree uint8_t *replies = g_new0(uint8_t, topology.size);
    replies[topology.rank] = CONTROL_WAITING;
    for (int rank = 0; rank < topology.size; rank++) {
        if (rank != topology.rank) {
            watchdog->transport->send_control_message(rank, &control_messages[CONTROL_PING]);
        }
    }
    poll_replies(watchdog, replies, PING_TIMEOUT_TICKS);
    if (watchdog->pinged_by_lower_rank) {
        poll_replies(watchdog, replies, 2 * PING_TIMEOUT_TICKS);
    }
    append_ranks(message, "; dead, stopped or unreachable:", replies, topology.size, CONTROL_NONE);
    append_ranks(message, "; alive, but slow or stuck:", replies, topology.size, CONTROL_WORKING);
}

[[noreturn]] static void abort_on_timeout(Watchdog *watchdog) {
    GString *message = g_string_new(NULL);
    g_string_printf(message, "waited more than %g s (deadline_seconds) for the other ranks",
                    watchdog->timeout_seconds);
    if (watchdog->transport) {
        append_unresponsive_ranks(message, watchdog);
    } else {
        g_string_append(message, " to start or finish MPI");
    }
    abort_job(watchdog, STATUS_FAILED, message->str);
}

static gpointer run_watchdog(gpointer user_data) {
    Watchdog *watchdog = user_data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watchdog->lock);
    unsigned last_event_count = 0;
    int64_t stalled_microseconds = 0;
    while (!watchdog->stopping) {
        int64_t start = g_get_monotonic_time();
        g_cond_wait_until(&watchdog->wake, &watchdog->lock, start + TICK_MICROSECONDS);
        process_control_messages(watchdog, NULL);
        const char *error = watchdog->nccl_comm
                                ? watchdog->collectives->get_async_error(watchdog->nccl_comm)
                                : NULL;
        if (error) {
            abort_job(watchdog, STATUS_FAILED, g_strconcat("NCCL: ", error, NULL));
        }
        // Excludes time during which a scheduler suspends the whole job.
        int64_t elapsed_microseconds = MIN(g_get_monotonic_time() - start, 5 * TICK_MICROSECONDS);
        unsigned event_count = watchdog->begun_wait_count + watchdog->ended_wait_count;
        stalled_microseconds = event_count == last_event_count && is_waiting(watchdog)
                                   ? stalled_microseconds + elapsed_microseconds
                                   : 0;
        last_event_count = event_count;
        if ((double)stalled_microseconds > watchdog->timeout_seconds * G_USEC_PER_SEC) {
            abort_on_timeout(watchdog);
        }
    }
    return NULL;
}

Watchdog *watchdog_start(double timeout_seconds) {
    Watchdog *watchdog = g_new0(Watchdog, 1);
    watchdog->timeout_seconds = timeout_seconds;
    g_mutex_init(&watchdog->lock);
    g_cond_init(&watchdog->wake);
    watchdog->thread = g_thread_new("watchdog", run_watchdog, watchdog);
    return watchdog;
}

void watchdog_stop(Watchdog *watchdog) {
    g_mutex_lock(&watchdog->lock);
    watchdog->stopping = true;
    g_cond_signal(&watchdog->wake);
    g_mutex_unlock(&watchdog->lock);
    g_thread_join(watchdog->thread);
    g_cond_clear(&watchdog->wake);
    g_mutex_clear(&watchdog->lock);
    g_free(watchdog);
}

void watchdog_set_transport(Watchdog *watchdog, const Transport *transport, RankTopology topology) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watchdog->lock);
    watchdog->transport = transport;
    watchdog->topology = topology;
}

void watchdog_set_nccl_comm(Watchdog *watchdog, const CollectiveOps *collectives, void *nccl_comm) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watchdog->lock);
    watchdog->collectives = collectives;
    watchdog->nccl_comm = nccl_comm;
}

void watchdog_begin_wait(Watchdog *watchdog) {
    watchdog->begun_wait_count++;
}

void watchdog_end_wait(Watchdog *watchdog) {
    watchdog->ended_wait_count++;
}
