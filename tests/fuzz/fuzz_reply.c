// Fuzzes request cleaning, with the same input as both the commit message and the LLM's reply.
#include "tests/fuzz/fuzz.h"

#include "datasets/mining/message.h"
#include "datasets/mining/reply_checks.h"

static const LlmSettings settings = {.low_confidence = 0.6, .request = REQUEST_BOTH};
static MessageRules *rules;
static ReplyChecks *checks;

static void add_seeds(GPtrArray *seeds) {
    assert_ok(message_rules_new(&rules, (char *[]){"lint", NULL}));
    message_rules_add_name(rules, "Fixture Writer", NULL);
    checks = reply_checks_new(&settings);
    fuzz_add_seed(seeds,
                  "```json\n{\"rationale\": \"\", \"label\": \"functional\", \"confidence\": 1,\n"
                  "\"context\": \"Add it\", \"intention\": \"See `rx_fifo`. Fixture Writer\",\n"
                  "\"old_behaviour\": \"A. B. C\", \"new_behaviour\": \"D in a.sv, line 3\",}");
}

static Status run_input(FuzzInput input) {
    g_autofree char *message = message_clean(rules, input.bytes, NULL);
    g_autofree char *request = NULL;
    g_autofree char *structured = NULL;
    assert_true(g_utf8_validate(message, -1, NULL));
    if (reply_checks_apply(&request, &structured, checks, input.bytes, message) != FILTER_KEPT) {
        return error_input("dropped");
    }
    g_autoptr(json_t) record = json_loads(structured, 0, NULL);
    assert_true(record && g_utf8_validate(request, -1, NULL));
    return STATUS_OK;
}

const FuzzTarget fuzz_target = {add_seeds, run_input,
                                (const char *const[]){"</think>", "\\u0000", "\\ud800", "null",
                                                      "。", " rtl/a ", "a@b.example",
                                                      "\nCc: ", NULL},
                                2000};
