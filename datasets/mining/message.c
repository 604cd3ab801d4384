#include "datasets/mining/message.h"

#include "datasets/mining/trailers.h"

#include <string.h>

#define URL_PATTERN "(?:\\b(?:https?|ftp|ssh|git)://|\\bwww\\.)[^\\s<>()\\[\\]]++"
#define EMAIL_PATTERN "(?<![\\w.+-])[\\w.+-]++@[\\w-]++(?:\\.[\\w-]++)+"
#define ISSUE_PATTERN "(?:[\\w./-]*+#\\d+|" URL_PATTERN ")"

// Applied in this order. The first line is the subject, even if it looks like a trailer.
static const struct {
    const char *pattern, *replacement;
} substitutions[] = {
    {"\\A\\s+", ""},
    {"(?i)\\n\\h*+(?:" TRAILER_KEY_PATTERN ")\\h*:.*", ""},
    {"(?i)\\n\\h*+\\(cherry[ -]picked from .*", ""},
    {"(?im)\\n[\\h*-]*+(?:fix(?:es|ed)?|close[sd]?|resolve[sd]?|refs?|see|related(?: to)?):?"
     "(?:[\\h,]+" ISSUE_PATTERN ")+\\.?\\h*$",
     ""},
    {"(?:\\b\\p{Lu}[\\p{L}.'-]*+,?\\h++){0,4}<[^\\s<>@]++@[^\\s<>]++>", ""},
    {URL_PATTERN, ""},
    {EMAIL_PATTERN, ""},
    {"(?<![\\w@])@[A-Za-z0-9][\\w-]*+(?:/[\\w-]+)?", ""},
    {"(?<=[\\s\\]])(?:\\(\\h*\\)|<\\h*>)", ""}, // brackets that enclosed a link
    {"\\h+", " "},
    {"(?m)^ | $", ""},
    {"\\n{3,}", "\n\n"},
};

// Without an address, only capitalized words count as a name, since "Tested-by:" also names
// commands.
#define TRAILER_NAME_PATTERN                                                                       \
    "(?m)^\\h*+(?i:[\\w-]+-by|cc|author)\\h*:\\h*+\"?(?|(\\p{L}[^<>@\"\\n]{0,64}?)\"?\\h*+<[^\\s<" \
    ">]+@|"                                                                                        \
    "(\\p{Lu}[\\p{L}.'-]*+(?: \\p{Lu}[\\p{L}.'-]*+){1,3})\\s*$)"

constexpr size_t MAX_NAME_LENGTH = 64;

struct MessageRules {
    GRegex *substitutions[G_N_ELEMENTS(substitutions)];
    GRegex *chores; // NULL if there are none
    GRegex *trailer_name;
    GHashTable *author_names;
    bool matches_all_trailers;
};

Status message_rules_new(MessageRules **out, char *const *chores) {
    g_autoptr(MessageRules) rules = g_new0(MessageRules, 1);
    rules->author_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(substitutions); i++) {
        rules->substitutions[i] =
            g_regex_new(substitutions[i].pattern, G_REGEX_NEWLINE_LF | G_REGEX_OPTIMIZE, 0, NULL);
    }
    rules->trailer_name =
        g_regex_new(TRAILER_NAME_PATTERN, G_REGEX_NEWLINE_LF | G_REGEX_OPTIMIZE, 0, NULL);
    if (*chores) {
        g_autofree char *alternatives = g_strjoinv("|", (char **)chores);
        g_autofree char *pattern = g_strdup_printf("\\b(?:%s)\\b", alternatives);
        g_autoptr(GError) error = NULL;
        rules->chores = g_regex_new(pattern, G_REGEX_CASELESS, 0, &error);
        if (!rules->chores) {
            return error_input("chores: %s", error->message);
        }
    }
    *out = g_steal_pointer(&rules);
    return STATUS_OK;
}

void message_rules_free(MessageRules *rules) {
    for (size_t i = 0; i < G_N_ELEMENTS(substitutions); i++) {
        g_regex_unref(rules->substitutions[i]);
    }
    g_clear_pointer(&rules->chores, g_regex_unref);
    g_regex_unref(rules->trailer_name);
    g_hash_table_unref(rules->author_names);
    g_free(rules);
}

static char *convert_to_utf8(const char *text, const char *encoding) {
    g_autofree char *converted =
        encoding ? g_convert(text, -1, "UTF-8", encoding, NULL, NULL, NULL) : NULL;
    return g_utf8_make_valid(converted ? converted : text, -1);
}

void message_rules_match_all_trailers(MessageRules *rules) {
    rules->matches_all_trailers = true;
}

void message_rules_add_name(MessageRules *rules, const char *name, const char *encoding) {
    if (strchr(name, ' ')) { // a single word may be a common term, such as "root" or "core"
        g_hash_table_add(rules->author_names, convert_to_utf8(name, encoding));
    }
}

void message_rules_add_trailer_names(MessageRules *rules, const char *message,
                                     const char *encoding) {
    g_autofree char *text = convert_to_utf8(message, encoding);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(rules->trailer_name, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        message_rules_add_name(rules, name, NULL);
    }
}

static bool starts_with_alnum(const char *text) {
    return g_unichar_isalnum(g_utf8_get_char(text));
}

// Returns the byte length of the longest name that `text` starts with, which may span lines, or 0.
static size_t match_author_name(const MessageRules *rules, const char *text) {
    char name[MAX_NAME_LENGTH + 1];
    size_t match_length = 0;
    for (size_t i = 0, length = 0; text[i] && length < MAX_NAME_LENGTH;) {
        size_t space_count = strspn(text + i, " \t\r\n");
        name[length++] = space_count > 0 ? ' ' : text[i];
        name[length] = '\0';
        i += MAX(space_count, 1);
        if (!g_ascii_isalnum(text[i]) && g_hash_table_contains(rules->author_names, name) &&
            !starts_with_alnum(text + i)) {
            match_length = i;
        }
    }
    return match_length;
}

static char *remove_names(const MessageRules *rules, const char *text) {
    GString *result = g_string_new(NULL);
    for (bool in_word = false; *text;) {
        size_t length = !in_word && starts_with_alnum(text) ? match_author_name(rules, text) : 0;
        in_word = starts_with_alnum(text);
        if (length == 0) {
            length = g_utf8_next_char(text) - text;
            g_string_append_len(result, text, (gssize)length);
        }
        text += length;
    }
    return g_string_free_and_steal(result);
}

char *message_clean(const MessageRules *rules, const char *message, const char *encoding) {
    g_autoptr(GString) decoded = g_string_new_take(convert_to_utf8(message, encoding));
    g_string_replace(decoded, "\r\n", "\n", 0);
    g_strdelimit(decoded->str, "\r", '\n');
    g_autofree char *body =
        rules->matches_all_trailers ? trailers_remove(decoded->str) : g_strdup(decoded->str);
    char *text = remove_names(rules, body);
    for (size_t i = 0; i < G_N_ELEMENTS(substitutions); i++) {
        g_autofree char *previous = text;
        text = g_regex_replace_literal(rules->substitutions[i], previous, -1, 0,
                                       substitutions[i].replacement, 0, NULL);
        text = text ? text : g_strdup(""); // discard a message that cannot be sanitized
    }
    return g_strstrip(text);
}

bool message_is_chore(const MessageRules *rules, const char *request) {
    return rules->chores && g_regex_match_full(rules->chores, request,
                                               (gssize)strcspn(request, "\n"), 0, 0, NULL, NULL);
}

int message_count_words(const char *request) {
    int word_count = 0;
    bool is_word_counted = false;
    for (const char *next = request; *next; next = g_utf8_next_char(next)) {
        gunichar character = g_utf8_get_char(next);
        if (g_unichar_isspace(character)) {
            is_word_counted = false;
        } else if (g_unichar_isalnum(character)) {
            word_count += !is_word_counted || g_unichar_iswide(character);
            is_word_counted = true;
        }
    }
    return word_count;
}
