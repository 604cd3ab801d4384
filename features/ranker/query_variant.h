// Query variants extracted from a commit message, which model different ways to phrase a request.
#pragma once

typedef enum {
    QUERY_VARIANT_WHOLE,
    QUERY_VARIANT_SUBJECT, // the first line
    QUERY_VARIANT_SYMPTOM, // the body, without code tokens: a_b, aB and `a`
    QUERY_VARIANT_COUNT
} QueryVariant;
extern const char *const query_variant_names[]; // NULL-terminated

// Returns NULL if `variant` is the symptom and it is too short to be meaningful. The caller frees
// the result.
char *query_variant_extract(const char *request, QueryVariant variant);
