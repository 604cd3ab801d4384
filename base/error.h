// Status codes and the thread-local message of the last error.
#pragma once

#include <glib.h>

// The values are the program's exit statuses.
typedef enum [[nodiscard]] { STATUS_OK = 0, STATUS_FAILED = 1, STATUS_BAD_INPUT = 2 } Status;

// Returns from the calling function when `call` fails. Own resources through g_autoptr variables.
#define TRY(call)                                                                                  \
    do {                                                                                           \
        Status try_status = (call);                                                                \
        if (try_status != STATUS_OK) {                                                             \
            return try_status;                                                                     \
        }                                                                                          \
    } while (0)

// These set the error message and evaluate to the Status: `return error_input("%s:%d: ...", ...)`.
// The arguments may include error_get_message(), to add context to a callee's message.
#define error_input(...) (error_set(__VA_ARGS__), STATUS_BAD_INPUT)
#define error_failed(...) (error_set(__VA_ARGS__), STATUS_FAILED)

void error_set(const char *format, ...) G_GNUC_PRINTF(1, 2);

// The result is valid until this thread's next error.
const char *error_get_message(void);
