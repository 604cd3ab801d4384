#include "datasets/mining/settings.h"

static const char *const split_methods[] = {"auto", "ip", "time", NULL};
static const char *const whole_splits[] = {"none", "train", "validation", "test", NULL};
static const char *const hunk_rules[] = {"auto", "any", "parsed", "in_blocks", NULL};
static const char *const trailer_rules[] = {"all", "known", NULL};
static const char *const request_forms[] = {"structured", "message", "both", NULL};

// Subjects that never describe a behavior change. Words such as "rename", "format" and "unused"
// often do outside the benchmark, so only the benchmark's config lists them.
#define DEFAULT_CHORES                                                                             \
    "['lint(s|ed|ing|er)?', 'typos?', 'white-?spaces?', 'cosmetics?', 'indent(s|ed|ation)?', "     \
    "'reformat(s|ted|ting)?', 'spelling', 'verible', 'revert(s|ed|ing)?', 'nfc']"

#define FIELD(key, type, member, default_value, minimum, maximum, choices)                         \
    {key, type, offsetof(MiningSettings, member), default_value, minimum, maximum, choices}
// These use the member's name as the config key.
#define LIST_FIELD(member, default_value)                                                          \
    FIELD(#member, CONFIG_LIST, member, default_value, 0, 0, NULL)
#define COUNT_FIELD(member, default_value, maximum)                                                \
    FIELD(#member, CONFIG_INT, member, default_value, 1, maximum, NULL)
#define FRACTION_FIELD(member, default_value)                                                      \
    FIELD(#member, CONFIG_DOUBLE, member, default_value, 0, 0.45, NULL)

const ConfigField mining_fields[] = {
    FIELD("revision", CONFIG_STRING, revision, "HEAD", 0, 0, NULL),
    LIST_FIELD(hide, "[]"),
    LIST_FIELD(paths, "[]"),
    LIST_FIELD(exclude, "[]"),
    LIST_FIELD(skip, "[testbench, vendored, generated]"),
    LIST_FIELD(aliases, "[]"),
    LIST_FIELD(kinds, "[assign, always, always_ff, always_comb, always_latch]"),
    LIST_FIELD(chores, DEFAULT_CHORES),
    COUNT_FIELD(min_words, "3", 1000),
    COUNT_FIELD(max_ips, "2", 1000),
    COUNT_FIELD(min_candidates, "2", 1e9),
    COUNT_FIELD(max_answers, "50", 1e9),
    FIELD("sites", CONFIG_BOOL, sites, "true", 0, 0, NULL),
    COUNT_FIELD(max_hunks, "30", 1e9),
    FIELD("split.all", CONFIG_CHOICE, split.all, "none", 0, 0, whole_splits),
    FIELD("split.by", CONFIG_CHOICE, split.by, "auto", 0, 0, split_methods),
    LIST_FIELD(split.validation_ips, "[]"),
    LIST_FIELD(split.test_ips, "[]"),
    FRACTION_FIELD(split.validation_share, "0.1"),
    FRACTION_FIELD(split.test_share, "0.2"),
    COUNT_FIELD(shard_mb, "64", 1024),
    FIELD("hunks", CONFIG_CHOICE, hunks, "parsed", 0, 0, hunk_rules),
    FIELD("trailers", CONFIG_CHOICE, trailers, "all", 0, 0, trailer_rules),
    FIELD("llm.endpoint", CONFIG_STRING, llm.client.endpoint, "", 0, 0, NULL),
    FIELD("llm.model", CONFIG_STRING, llm.client.model, "", 0, 0, NULL),
    FIELD("llm.format", CONFIG_CHOICE, llm.client.format, "schema", 0, 0, llm_format_names),
    FIELD("llm.options", CONFIG_LIST, llm.client.options, "[temperature=0, max_tokens=1024]", 0, 0,
          NULL),
    FIELD("llm.timeout", CONFIG_INT, llm.client.timeout_seconds, "300", 1, 86400, NULL),
    FIELD("llm.attempts", CONFIG_INT, llm.client.max_attempts, "8", 1, 100, NULL),
    FIELD("llm.cache", CONFIG_STRING, llm.client.cache_directory, "", 0, 0, NULL),
    FIELD("llm.prompt", CONFIG_STRING, llm.prompt, "", 0, 0, NULL),
    COUNT_FIELD(llm.concurrency, "4", 256),
    FIELD("llm.keep_rules", CONFIG_BOOL, llm.keep_rules, "false", 0, 0, NULL),
    FIELD("llm.min_confidence", CONFIG_DOUBLE, llm.min_confidence, "0", 0, 1, NULL),
    FIELD("llm.low_confidence", CONFIG_DOUBLE, llm.low_confidence, "0.6", 0, 1, NULL),
    FIELD("llm.max_unsupported", CONFIG_INT, llm.max_unsupported, "2", 0, 1000, NULL),
    FIELD("llm.request", CONFIG_CHOICE, llm.request, "structured", 0, 0, request_forms),
    {0},
};

void mining_settings_clear(MiningSettings *settings) {
    config_clear(settings, mining_fields);
}
