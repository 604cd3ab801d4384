// The entry points that need no context.
#include "base/error.h"
#include "base/log_sink.h"
#include "include/rtlens/rtlens.h"

static_assert((int)RTLENS_FAILED == STATUS_FAILED && (int)RTLENS_BAD_INPUT == STATUS_BAD_INPUT);
static_assert((int)RTLENS_LOG_WARNING == LOG_LEVEL_WARNING &&
              (int)RTLENS_LOG_ERROR == LOG_LEVEL_ERROR);

const char *rtlens_get_version(void) {
    return RTLENS_VERSION;
}

const char *rtlens_get_error_message(void) {
    return error_get_message();
}

void rtlens_set_log_callback(rtlens_log_callback *callback, void *user_data) {
    log_set_sink((LogSink *)callback, user_data);
}
