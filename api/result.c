#include "api/result.h"

rtlens_result *result_new_text(char *text) {
    rtlens_result *result = g_new0(rtlens_result, 1);
    result->output = text;
    return result;
}

rtlens_result *result_new_json(json_t *document) {
    GString *text = g_string_new(NULL);
    json_append_line(text, document);
    json_decref(document);
    return result_new_text(g_string_free(text, FALSE));
}

Status result_check_format(rtlens_format format, rtlens_format other_format) {
    bool is_supported = format == RTLENS_FORMAT_JSON || format == RTLENS_FORMAT_TEXT ||
                        format == RTLENS_FORMAT_COLORED_TEXT || format == other_format;
    return is_supported ? STATUS_OK
                        : error_input("options.format %d is not supported by this call", format);
}

const char *rtlens_result_get_output(const rtlens_result *result) {
    return result->output;
}

const char *rtlens_result_get_gate_failure(const rtlens_result *result) {
    return result->gate_failure;
}

void rtlens_result_free(rtlens_result *result) {
    if (result) {
        g_free(result->output);
        g_free(result->vectors);
        g_free(result->gate_failure);
        g_free(result);
    }
}
