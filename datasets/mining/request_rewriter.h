// Rewrites mined commit messages as structured requests, with concurrent LLM calls.
#pragma once

#include "datasets/mining/pipeline.h"

typedef struct RequestRewriter RequestRewriter;

// Commits reach `sink` in submission order, on the calling thread. With no endpoint they pass
// through unchanged. Borrows `settings`.
Status request_rewriter_new(RequestRewriter **out, const LlmSettings *settings, CommitSink sink,
                            void *data);
void request_rewriter_free(RequestRewriter *rewriter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RequestRewriter, request_rewriter_free)

// A CommitSink. Only a commit that every other filter has kept is sent to the LLM.
Status request_rewriter_submit(void *rewriter, MinedCommit *commit);

// Waits for the remaining replies.
Status request_rewriter_flush(RequestRewriter *rewriter);
