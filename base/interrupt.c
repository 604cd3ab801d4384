#include "base/interrupt.h"

#include "base/log.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum { MAX_CLEANUP_PATHS = 64 }; // further files are not removed on a signal

static const char *_Atomic cleanup_paths[MAX_CLEANUP_PATHS];
static atomic_int is_terminating;

static void replace_cleanup_path(const char *old_path, const char *new_path) {
    for (int i = 0; i < MAX_CLEANUP_PATHS; i++) {
        const char *expected = old_path;
        if (atomic_compare_exchange_strong(&cleanup_paths[i], &expected, new_path)) {
            return;
        }
    }
}

void interrupt_register_cleanup(const char *path) {
    replace_cleanup_path(NULL, path);
}

void interrupt_unregister_cleanup(const char *path) {
    replace_cleanup_path(path, NULL);
    while (is_terminating) { // the handler may be reading `path` on another thread
        pause();
    }
}

// On a terminal, SIGPIPE usually comes from `| head` and needs no message.
static const char *get_signal_message(int signal_number) {
    if (signal_number == SIGPIPE) {
        return isatty(STDERR_FILENO) ? ""
                                     : LOG_ERROR_PREFIX
                   "the reader of the results closed the pipe\n";
    }
    return signal_number == SIGINT ? "\n" LOG_ERROR_PREFIX
                                     "interrupted; earlier results are intact\n"
                                   : LOG_ERROR_PREFIX "terminated; earlier results are intact\n";
}

static void handle_fatal_signal(int signal_number) {
    is_terminating = 1;
    for (int i = 0; i < MAX_CLEANUP_PATHS; i++) {
        const char *path = cleanup_paths[i];
        if (path) {
            unlink(path);
        }
    }
    const char *message = get_signal_message(signal_number);
    [[maybe_unused]] ssize_t written = write(STDERR_FILENO, message, strlen(message));
    raise(signal_number);
}

void interrupt_install_handlers(void) {
    static const int signal_numbers[] = {SIGINT, SIGTERM, SIGPIPE};
    struct sigaction action = {.sa_handler = handle_fatal_signal, .sa_flags = SA_RESETHAND};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < G_N_ELEMENTS(signal_numbers); i++) {
        struct sigaction previous_action;
        if (sigaction(signal_numbers[i], NULL, &previous_action) == 0 &&
            previous_action.sa_handler == SIG_DFL) {
            sigaction(signal_numbers[i], &action, NULL);
        }
    }
    signal(SIGXFSZ, SIG_IGN);
}
