// Turns a commit message into a change request.
#pragma once

#include "base/error.h"

// Thread-safe once all names are added.
typedef struct MessageRules MessageRules;

// `chores` is NULL-terminated; each is a case-insensitive regular expression that matches whole
// words.
Status message_rules_new(MessageRules **out, char *const *chores);
void message_rules_free(MessageRules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MessageRules, message_rules_free)

// Makes message_clean remove trailers with any key, not only the well-known ones.
void message_rules_match_all_trailers(MessageRules *rules);

// Makes message_clean remove this author's name. Call it before threads share the rules.
void message_rules_add_name(MessageRules *rules, const char *name, const char *encoding);

// The same, for each person that the trailers of `message` name, as in "Reviewed-by: NAME".
void message_rules_add_trailer_names(MessageRules *rules, const char *message,
                                     const char *encoding);

// Returns `message` as UTF-8, without trailers, email addresses, @-mentions, URLs and authors' full
// names. `encoding` is the commit's header, or NULL. The caller frees the result.
char *message_clean(const MessageRules *rules, const char *message, const char *encoding);

// Whether the first line matches a chore pattern.
bool message_is_chore(const MessageRules *rules, const char *request);

// Counts white-space-separated tokens that contain a letter or digit; in scripts without spaces,
// each character is a word.
int message_count_words(const char *request);
