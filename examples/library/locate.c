// Ranks a design's blocks for a request through librtlens.
// usage: locate REQUEST PATH...
#include <rtlens/rtlens.h>

#include <stdio.h>

static void print_warning(rtlens_log_level level, const char *message, void *program_name) {
    if (level >= RTLENS_LOG_WARNING) {
        fprintf(stderr, "%s: %s\n", (const char *)program_name, message);
    }
}

int main(int argument_count, char **arguments) {
    if (argument_count < 3) {
        fputs("usage: locate REQUEST PATH...\n", stderr);
        return RTLENS_BAD_INPUT;
    }
    rtlens_set_log_callback(print_warning, arguments[0]);

    rtlens_context_options context_options = RTLENS_CONTEXT_OPTIONS_INIT;
    context_options.model = "lite";
    rtlens_locate_options options = RTLENS_LOCATE_OPTIONS_INIT;
    options.request = arguments[1];
    options.paths = (const char *const *)arguments + 2;
    options.top_k = 3;

    rtlens_context *context = NULL;
    rtlens_result *result = NULL;
    rtlens_status status = rtlens_context_open(&context, &context_options);
    if (status == RTLENS_OK) {
        status = rtlens_locate(&result, context, &options);
    }
    if (status == RTLENS_OK) {
        fputs(rtlens_result_get_output(result), stdout);
    } else {
        fprintf(stderr, "%s: %s\n", arguments[0], rtlens_get_error_message());
    }
    rtlens_result_free(result);
    rtlens_context_close(context);
    return (int)status;
}
