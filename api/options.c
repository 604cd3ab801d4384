#include "api/options.h"

#include <string.h>

Status options_read_bytes(void *options, size_t size, const void *caller_options) {
    if (!caller_options) {
        return STATUS_OK;
    }
    size_t caller_size = *(const size_t *)caller_options;
    if (caller_size < sizeof(size_t) || caller_size % sizeof(size_t) != 0) {
        return error_input("options.size is %zu; initialize the options with their "
                           "RTLENS_*_OPTIONS_INIT macro",
                           caller_size);
    }
    if (caller_size > size) {
        return error_input("options.size is %zu, but librtlens " RTLENS_VERSION
                           " supports at most %zu; the program needs a newer library",
                           caller_size, size);
    }
    memcpy(options, caller_options, caller_size);
    return STATUS_OK;
}
