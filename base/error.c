#include "base/error.h"

static GPrivate last_message = G_PRIVATE_INIT(g_free);

void error_set(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_private_replace(&last_message, message);
}

const char *error_get_message(void) {
    const char *message = g_private_get(&last_message);
    return message ? message : "";
}
