// Client for an OpenAI-compatible chat completions endpoint, with JSON output and a disk cache.
#pragma once

#include "base/json.h"

#define LLM_API_KEY_VARIABLE "RTLENS_API_KEY"

// Selects the response_format of a request.
typedef enum { LLM_FORMAT_SCHEMA, LLM_FORMAT_JSON, LLM_FORMAT_TEXT } LlmResponseFormat;
extern const char *const llm_format_names[]; // NULL-terminated

typedef struct {
    char *endpoint, *model;
    LlmResponseFormat format;
    char **options;      // NAME=VALUE: extra fields of each request
    int timeout_seconds; // per attempt
    int max_attempts;
    char *cache_directory; // "" for the user's cache directory
} LlmClientSettings;

// Thread-safe. When the server is busy, all threads back off together.
typedef struct LlmClient LlmClient;

// Sends no request. `settings` is borrowed.
Status llm_client_new(LlmClient **out, const LlmClientSettings *settings, const char *system_prompt,
                      json_t *schema);
void llm_client_free(LlmClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LlmClient, llm_client_free)

// The last two concern one message: the server may still answer others.
typedef enum {
    LLM_COMPLETED,
    LLM_REJECTED,   // a retry would not help
    LLM_UNANSWERED, // every attempt failed, or gave an incomplete reply
} LlmOutcome;

typedef struct {
    char *text; // the completion, or the reason that there is none; the caller frees it
    LlmOutcome outcome;
    bool is_cached;
} LlmReply;

// Caches only completed replies. After a failure no more requests are sent, and every cache miss
// returns the same error.
Status llm_client_send_message(LlmReply *reply, LlmClient *client, const char *message);

// Puts `client` in the failed state; calls that are backing off return immediately.
void llm_client_cancel_requests(LlmClient *client);
