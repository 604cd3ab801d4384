// Sends the log to a function instead of stderr.
#pragma once

typedef enum { LOG_LEVEL_INFO, LOG_LEVEL_WARNING, LOG_LEVEL_ERROR } LogLevel;
typedef void LogSink(LogLevel level, const char *message, void *context);

// A NULL `sink` restores stderr. Calls of the sink are serialized, and have ended on return.
void log_set_sink(LogSink *sink, void *context);
