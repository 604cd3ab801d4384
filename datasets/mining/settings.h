// Mining settings, named after their config keys. docs/mining.md documents each key.
#pragma once

#include "base/config/config.h"
#include "net/llm_client.h"

typedef enum { SPLIT_BY_AUTO, SPLIT_BY_IP, SPLIT_BY_TIME } SplitMethod;

typedef struct {
    SplitMethod by;
    char **validation_ips, **test_ips;
    double validation_share, test_share;
    int all; // 0, or 1 + the Split of every request
} SplitSettings;

typedef enum { TRAILERS_ALL, TRAILERS_KNOWN } TrailerRule;
// HUNKS_AUTO is an older name of HUNKS_PARSED.
typedef enum { HUNKS_AUTO, HUNKS_ANY, HUNKS_PARSED, HUNKS_IN_BLOCKS } HunkRule;
typedef enum { REQUEST_STRUCTURED, REQUEST_MESSAGE, REQUEST_BOTH } RequestForm;

// See docs/structured-requests.md.
typedef struct {
    LlmClientSettings client;
    char *prompt;
    int concurrency;
    bool keep_rules;
    double min_confidence, low_confidence;
    int max_unsupported;
    RequestForm request;
} LlmSettings;

typedef struct {
    char *revision;
    char **hide;
    char **paths, **exclude, **skip, **aliases;
    char **kinds;
    char **chores;
    int min_words, max_ips, min_candidates, max_answers, max_hunks;
    bool sites;
    SplitSettings split;
    int shard_mb;
    HunkRule hunks;
    TrailerRule trailers;
    LlmSettings llm;
} MiningSettings;

extern const ConfigField mining_fields[];

static inline bool mining_uses_llm(const MiningSettings *settings) {
    return *settings->llm.client.endpoint;
}

void mining_settings_clear(MiningSettings *settings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MiningSettings, mining_settings_clear)
