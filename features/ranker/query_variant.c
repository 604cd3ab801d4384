#include "features/ranker/query_variant.h"

#include <glib.h>
#include <string.h>

const char *const query_variant_names[] = {"whole", "subject", "symptom", NULL};

static constexpr size_t MIN_SYMPTOM_BYTES = 60;

static char *strip_code_tokens(const char *text) {
    static GRegex *code_pattern = NULL;
    if (g_once_init_enter(&code_pattern)) {
        g_once_init_leave(&code_pattern,
                          g_regex_new("\\b\\w*(_|[a-z][A-Z])\\w*|`[^`]*`", G_REGEX_RAW, 0, NULL));
    }
    char *stripped = g_regex_replace_literal(code_pattern, text, -1, 0, "", 0, NULL);
    if (stripped && strlen(g_strstrip(stripped)) < MIN_SYMPTOM_BYTES) {
        g_clear_pointer(&stripped, g_free);
    }
    return stripped;
}

char *query_variant_extract(const char *request, QueryVariant variant) {
    if (variant == QUERY_VARIANT_WHOLE) {
        return g_strdup(request);
    }
    request += strspn(request, " \t\r\n");
    size_t subject_length = strcspn(request, "\n");
    return variant == QUERY_VARIANT_SUBJECT ? g_strndup(request, subject_length)
                                            : strip_code_tokens(request + subject_length);
}
