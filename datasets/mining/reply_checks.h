// Validates an LLM reply by the paper's Appendix C.2, phase 1.
#pragma once

#include "datasets/mining/filter_counts.h"
#include "datasets/mining/settings.h"

typedef struct ReplyChecks ReplyChecks;

ReplyChecks *reply_checks_new(const LlmSettings *settings); // borrows `settings`
void reply_checks_free(ReplyChecks *checks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReplyChecks, reply_checks_free)

// Sets *request and its JSON record *structured, which the caller frees, only if it returns
// FILTER_KEPT.
FilterReason reply_checks_apply(char **request, char **structured, const ReplyChecks *checks,
                                const char *reply, const char *message);
