// Info, warning, error and progress output on stderr. Thread-safe.
#pragma once

#include <glib.h>
#include <stdint.h>

// In a multi-rank job, only rank 0 prints info, warnings and progress; errors are prefixed with
// `rank`.
void log_set_rank(int rank);
// Call once all ranks have ended with the same status: only rank 0 then prints errors, without a
// rank prefix.
void log_finalize_ranks(void);

// Duplicates all later info, warning and error lines to `descriptor`. Call it before starting
// threads.
void log_set_tee_descriptor(int descriptor);

#define LOG_ERROR_PREFIX "rtlens: error: "

void log_info(const char *format, ...) G_GNUC_PRINTF(1, 2);
void log_warning(const char *format, ...) G_GNUC_PRINTF(1, 2);
void log_error(const char *format, ...) G_GNUC_PRINTF(1, 2);

// Returns a valid UTF-8 copy of `text`, with ? for control characters not in `allowed_controls`.
// The caller frees it.
char *log_sanitize_text(const char *text, const char *allowed_controls);

// A counter with an ETA: one rewritten line on a terminal, otherwise a periodic log line. Work that
// ends within a second prints nothing. Not thread-safe.
typedef struct {
    const char *label; // borrowed
    int64_t total_count;
    int64_t initial_count; // nonzero after a resume
    int64_t started_at;
    int64_t shown_at;
} Progress;

Progress progress_start(const char *label, int64_t done_count, int64_t total);
void progress_update(Progress *progress, int64_t done_count,
                     const char *detail); // `detail` may be NULL
void progress_finish(Progress *progress);
