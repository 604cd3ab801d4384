#include "datasets/mining/reply_checks.h"

#include "datasets/mining/prompt.h"
#include "datasets/shards/audit.h"

#include <string.h>

constexpr int MAX_SUMMARY_SENTENCES = 2;
constexpr size_t MAX_REPLY_LENGTH = 1 << 16;

#define FILE_NAME_REGEX                                                                            \
    "[\\w./*-]+\\.(?:svh?|vh?|vhdl?|h?json|tpl|core|py|[ch]|md|ya?ml|tcl)(?::\\d+)?"
#define DIRECTORY_REGEX "(?:\\.{0,2}/|(?:hw|rtl|src|hdl|ip|dv)/(?!sw\\b))\\w[\\w/*-]*"
// Excludes numbered hardware lines, such as "interrupt line 3".
#define LINE_NUMBER_REGEX                                                                          \
    "(?<!interrupt |irq |cache |data |address |select |gpio |request |input |output )"             \
    "lines? \\d+(?:(?:-|–| to | and )\\d+)?"

typedef enum {
    PATTERN_LOCATION,
    PATTERN_SENTENCE_END,
    PATTERN_EDIT_VERB,
    PATTERN_IDENTIFIER,
    PATTERN_COUNT
} Pattern;
static const char *const patterns[PATTERN_COUNT] = {
    [PATTERN_LOCATION] =
        "(?i)(?: ?\\b(?:in|at|on|of|from|near|see)(?: the)?(?: file)?)?(?:^| )[(`'\"]?"
        "(?:" FILE_NAME_REGEX "|" DIRECTORY_REGEX "|" LINE_NUMBER_REGEX
        ")(?!\\w|\\.\\w)[)`'\"]?(?: file\\b)?",
    [PATTERN_SENTENCE_END] = "(?<!\\be\\.g|\\bi\\.e|\\bvs|\\bcf|\\bapprox)[.!?](?= )|。",
    // "fixed" and "changes" also describe hardware, as in "a fixed rate" and "the input changes".
    [PATTERN_EDIT_VERB] =
        "(?i)\\b(?:add(?:s|ed|ing)?|fix(?:es|ing)?|(?:is|are|was|were|been) "
        "(?:fixed|changed|updated)|remov(?:e|es|ed|ing)|renam(?:e|es|ed|ing)|"
        "replac(?:e|es|ed|ing)|introduc(?:e|es|ed|ing)|refactor(?:s|ed|ing)?|"
        "modif(?:y|ies|ied|ying)|no longer|now|th(?:is|e) (?:change|commit|patch))\\b|"
        "^(?:fixed|changed?|updated?)\\b",
    // Probable design identifiers: `quoted`, snake_case, CamelCase, CAPITALS or sha256.
    [PATTERN_IDENTIFIER] = "(?<=`)\\w+(?=`)|\\b[A-Za-z]\\w*(?:_|[A-Z0-9])\\w*",
};

struct ReplyChecks {
    const LlmSettings *settings;
    GRegex *patterns[PATTERN_COUNT];
};

ReplyChecks *reply_checks_new(const LlmSettings *settings) {
    ReplyChecks *checks = g_new(ReplyChecks, 1);
    checks->settings = settings;
    for (Pattern pattern = 0; pattern < PATTERN_COUNT; pattern++) {
        checks->patterns[pattern] = g_regex_new(patterns[pattern], 0, 0, NULL);
    }
    return checks;
}

void reply_checks_free(ReplyChecks *checks) {
    for (Pattern pattern = 0; pattern < PATTERN_COUNT; pattern++) {
        g_regex_unref(checks->patterns[pattern]);
    }
    g_free(checks);
}

// Check 2. Returns whether *summary changed.
static bool trim_summary(char **summary, const ReplyChecks *checks) {
    g_autofree char *original = *summary;
    char *text =
        g_regex_replace_literal(checks->patterns[PATTERN_LOCATION], original, -1, 0, "", 0, NULL);
    *summary = text = text ? text : g_strdup("");
    size_t punctuation_length = strspn(text, " ,.:;");
    memmove(text, text + punctuation_length, strlen(text + punctuation_length) + 1);

    g_autoptr(GMatchInfo) match = NULL;
    bool has_match = g_regex_match(checks->patterns[PATTERN_SENTENCE_END], text, 0, &match);
    for (int sentence_count = 1; has_match && sentence_count < MAX_SUMMARY_SENTENCES;
         sentence_count++) {
        has_match = g_match_info_next(match, NULL);
    }
    int end = 0;
    if (has_match && g_match_info_fetch_pos(match, 0, NULL, &end)) {
        text[end] = '\0';
    }
    return !g_str_equal(text, original);
}

// Keeps only letters and digits, in lower case, so that "RX FIFO" supports rx_fifo.
static char *normalize_identifier(const char *text) {
    GString *normalized = g_string_new(NULL);
    for (; *text; text++) {
        if (g_ascii_isalnum(*text)) {
            g_string_append_c(normalized, g_ascii_tolower(*text));
        }
    }
    return g_string_free(normalized, FALSE);
}

// Check 4, which also covers the two summaries, since they make up most of the request.
static int count_unsupported_names(const Specification *specification, const ReplyChecks *checks,
                                   const char *message) {
    g_autofree char *normalized_message = normalize_identifier(message);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (TextField field = FIELD_CONTEXT; field < FIELD_COUNT; field++) {
        g_autoptr(GMatchInfo) match = NULL;
        g_regex_match(checks->patterns[PATTERN_IDENTIFIER], specification->texts[field], 0, &match);
        for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
            g_autofree char *identifier = g_match_info_fetch(match, 0);
            if (g_str_has_suffix(identifier, "s")) { // FIFOs
                identifier[strlen(identifier) - 1] = '\0';
            }
            g_autofree char *name = normalize_identifier(identifier);
            if (!strstr(normalized_message, name)) {
                g_hash_table_add(names, g_steal_pointer(&name));
            }
        }
    }
    return (int)g_hash_table_size(names);
}

// The first line serves as the subject, which the feature ranker weights separately.
static char *compose_request(const Specification *specification, RequestForm form,
                             const char *message) {
    static const TextField order[] = {FIELD_NEW_BEHAVIOR, FIELD_OLD_BEHAVIOR, FIELD_INTENTION,
                                      FIELD_CONTEXT};
    GString *request = g_string_new(form == REQUEST_STRUCTURED ? "" : message);
    for (size_t i = 0; form != REQUEST_MESSAGE && i < G_N_ELEMENTS(order); i++) {
        const char *text = specification->texts[order[i]];
        g_string_append_printf(request, "%s%s", request->len > 0 && *text ? "\n\n" : "", text);
    }
    return g_string_free(request, FALSE);
}

static void append_flag_if(json_t *flags, bool condition, const char *name) {
    if (condition) {
        json_array_append_new(flags, json_string(name));
    }
}

static char *make_record(const Specification *specification, json_t *flags, const char *message) {
    g_autoptr(json_t) record =
        json_pack("{s:s, s:f}", "label", change_label_names[specification->label], "confidence",
                  specification->confidence);
    for (TextField field = 0; field < FIELD_COUNT; field++) {
        json_object_set_new(record, text_field_names[field],
                            json_make_string(specification->texts[field]));
    }
    json_object_set(record, "flags", flags);
    json_object_set_new(record, "message", json_make_string(message));
    return json_to_string(record);
}

FilterReason reply_checks_apply(char **request, char **structured, const ReplyChecks *checks,
                                const char *reply, const char *message) {
    const LlmSettings *settings = checks->settings;
    g_auto(Specification) specification = {0};
    if (strlen(reply) > MAX_REPLY_LENGTH || !prompt_parse_reply(&specification, reply)) {
        return FILTER_MALFORMED;
    }
    if (specification.label != LABEL_FUNCTIONAL) {
        return specification.label == LABEL_UNCLEAR ? FILTER_UNCLEAR : FILTER_NON_FUNCTIONAL;
    }
    if (specification.confidence < settings->min_confidence) {
        return FILTER_LOW_CONFIDENCE;
    }
    char **texts = specification.texts;
    bool was_trimmed = trim_summary(&texts[FIELD_OLD_BEHAVIOR], checks);
    was_trimmed |= trim_summary(&texts[FIELD_NEW_BEHAVIOR], checks);
    if (!*texts[FIELD_OLD_BEHAVIOR] || !*texts[FIELD_NEW_BEHAVIOR] ||
        g_str_equal(texts[FIELD_OLD_BEHAVIOR], texts[FIELD_NEW_BEHAVIOR])) {
        return FILTER_NO_SUMMARY;
    }
    bool describes_edit =
        g_regex_match(checks->patterns[PATTERN_EDIT_VERB], texts[FIELD_CONTEXT], 0, NULL);
    if (describes_edit) {
        *texts[FIELD_CONTEXT] = '\0';
    }
    bool is_low_confidence = specification.confidence < settings->low_confidence;
    int unsupported_count = count_unsupported_names(&specification, checks, message);
    if (unsupported_count > (is_low_confidence ? 0 : settings->max_unsupported)) {
        return FILTER_UNSUPPORTED;
    }

    g_autoptr(json_t) flags = json_array();
    append_flag_if(flags, specification.was_repaired, "repaired");
    append_flag_if(flags, was_trimmed, "trimmed");
    append_flag_if(flags, describes_edit, "context_cleared");
    append_flag_if(flags, unsupported_count > 0, "unsupported_names");
    append_flag_if(flags, is_low_confidence, FLAG_LOW_CONFIDENCE);
    *request = compose_request(&specification, settings->request, message);
    *structured = make_record(&specification, flags, message);
    return FILTER_KEPT;
}
