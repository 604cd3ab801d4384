#include "base/log.h"

#include "base/log_sink.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { TERMINAL_INTERVAL_US = G_USEC_PER_SEC, LOG_INTERVAL_US = 20 * G_USEC_PER_SEC };

static atomic_int process_rank = -1;
static atomic_bool ranks_finalized;
static int tee_descriptor = -1;

static GMutex sink_lock;
static LogSink *current_sink;
static void *sink_context;

void log_set_sink(LogSink *sink, void *context) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sink_lock);
    current_sink = sink;
    sink_context = context;
}

// Returns false if there is no sink.
static bool write_to_sink(LogLevel level, const char *message) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sink_lock);
    if (current_sink) {
        current_sink(level, message, sink_context);
    }
    return current_sink != NULL;
}

void log_set_tee_descriptor(int descriptor) {
    tee_descriptor = descriptor;
}

void log_set_rank(int rank) {
    process_rank = rank;
}

void log_finalize_ranks(void) {
    ranks_finalized = true;
}

static bool is_silent(void) {
    return process_rank > 0;
}

static const char *get_line_reset(void) {
    return isatty(STDERR_FILENO) ? "\r\033[K" : "";
}

char *log_sanitize_text(const char *text, const char *allowed_controls) {
    char *valid = g_utf8_make_valid(text, -1);
    for (char *c = valid; *c; c = g_utf8_next_char(c)) {
        if (g_unichar_iscntrl(g_utf8_get_char(c)) && !strchr(allowed_controls, *c)) {
            memset(c, '?', g_utf8_next_char(c) - c);
        }
    }
    return valid;
}

// Messages quote users' files, so control characters are replaced before they reach the terminal.
static void write_line(LogLevel level, const char *prefix, bool enabled, const char *format,
                       va_list arguments) {
    if (!enabled) {
        return;
    }
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    g_autofree char *message = log_sanitize_text(raw, "\n\t");
    if (!write_to_sink(level, message)) {
        fprintf(stderr, "%s%s%s\n", get_line_reset(), prefix, message);
    }
    if (tee_descriptor >= 0) {
        dprintf(tee_descriptor, "%s%s\n", prefix, message);
    }
}

void log_info(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(LOG_LEVEL_INFO, "", !is_silent(), format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(LOG_LEVEL_WARNING, "rtlens: warning: ", !is_silent(), format, arguments);
    va_end(arguments);
}

void log_error(const char *format, ...) {
    g_autofree char *rank_prefix = g_strdup_printf(LOG_ERROR_PREFIX "rank %d: ", process_rank);
    va_list arguments;
    va_start(arguments, format);
    write_line(LOG_LEVEL_ERROR,
               process_rank < 0 || ranks_finalized ? LOG_ERROR_PREFIX : rank_prefix,
               !(ranks_finalized && is_silent()), format, arguments);
    va_end(arguments);
}

static char *format_duration(double seconds) {
    int64_t total_seconds = (int64_t)(seconds + 0.5);
    return g_strdup_printf("%" PRId64 ":%02d:%02d", total_seconds / 3600,
                           (int)(total_seconds / 60 % 60), (int)(total_seconds % 60));
}

Progress progress_start(const char *label, int64_t done_count, int64_t total) {
    int64_t now = g_get_monotonic_time();
    return (Progress){.label = label,
                      .total_count = total,
                      .initial_count = done_count,
                      .started_at = now,
                      .shown_at = now};
}

void progress_update(Progress *progress, int64_t done_count, const char *detail) {
    int64_t now = g_get_monotonic_time();
    bool is_terminal = isatty(STDERR_FILENO);
    if (is_silent() || done_count <= progress->initial_count ||
        now - progress->shown_at < (is_terminal ? TERMINAL_INTERVAL_US : LOG_INTERVAL_US)) {
        return;
    }
    progress->shown_at = now;
    double elapsed = (double)(now - progress->started_at) / G_USEC_PER_SEC;
    g_autofree char *remaining_time =
        format_duration(elapsed * (double)(progress->total_count - done_count) /
                        (double)(done_count - progress->initial_count));
    g_autofree char *message = g_strdup_printf(
        "%s: %" PRId64 "/%" PRId64 ", %s%s%s left", progress->label, done_count,
        progress->total_count, detail ? detail : "", detail ? ", " : "", remaining_time);
    if (!write_to_sink(LOG_LEVEL_INFO, message)) {
        fprintf(stderr, "%s%s%s", get_line_reset(), message, is_terminal ? "" : "\n");
    }
}

void progress_finish(Progress *progress) {
    if (progress->shown_at != progress->started_at) {
        double elapsed = (double)(g_get_monotonic_time() - progress->started_at) / G_USEC_PER_SEC;
        g_autofree char *duration = format_duration(elapsed);
        log_info("%s: done in %s", progress->label, duration);
    }
}
