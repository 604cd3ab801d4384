// Finds the trailers of a commit message, whatever their keys.
#pragma once

// The keys that mark a trailer wherever it stands in a message, as a regular expression.
#define TRAILER_KEY_PATTERN                                                                        \
    "[a-z-]+-(?:by|to|on)|signed off by|authors?|cc|change-id|git-svn-id|link|[a-z]+-revid"

// Returns `message`, which is UTF-8 with LF line endings, without the trailers and their
// continuation lines. The caller frees the result.
char *trailers_remove(const char *message);
