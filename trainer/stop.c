#include "trainer/stop.h"

#include <signal.h>

// In order of precedence: a job that is being terminated must not be requeued.
static const struct {
    int number;
    const char *name;
} stop_signals[] = {{SIGINT, "INT"}, {SIGTERM, "TERM"}, {SIGUSR1, "USR1"}, {SIGUSR2, "USR2"}};
enum { SIGNAL_COUNT = G_N_ELEMENTS(stop_signals) };

static volatile sig_atomic_t received[SIGNAL_COUNT];
static int reported_signal;

static void handle_signal(int signal_number) {
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        if (stop_signals[i].number == signal_number) {
            received[i] = 1;
        }
    }
}

static void install_handler(int signal_number) {
    struct sigaction action = {.sa_handler = handle_signal, .sa_flags = SA_RESTART};
    action.sa_flags |= signal_number == SIGINT ? SA_RESETHAND : 0;
    sigaction(signal_number, &action, NULL);
}

static bool is_requeue_signal(int signal_number) {
    return signal_number == SIGUSR1 || signal_number == SIGUSR2;
}

// The scheduler's time-limit signal may arrive while a command is still reading its config. Without
// a handler it would kill the process, and the job would fail instead of being requeued.
void stop_install_requeue_handlers(void) {
    install_handler(SIGUSR1);
    install_handler(SIGUSR2);
}

void stop_install_handlers(void) {
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        install_handler(stop_signals[i].number);
    }
}

Status stop_check(Communicator *group) {
    uint8_t received_by_any_rank[SIGNAL_COUNT];
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        received_by_any_rank[i] = (uint8_t)received[i];
    }
    TRY(comm_all_reduce_or(group, received_by_any_rank, sizeof received_by_any_rank));
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        if (received_by_any_rank[i]) {
            reported_signal = stop_signals[i].number;
            return error_failed(STOP_MESSAGE_PREFIX "%s; the same command resumes the run",
                                stop_signals[i].name);
        }
    }
    return STATUS_OK;
}

int stop_get_signal(void) {
    return reported_signal;
}

bool stop_should_requeue(void) {
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        if (received[i] && !is_requeue_signal(stop_signals[i].number)) {
            return false;
        }
    }
    return is_requeue_signal(reported_signal);
}
