// Appendix C.2's checks on LLM replies.
#include "datasets/mining/reply_checks.h"
#include "tests/datasets/mining/fixture.h"

static const char message[] = "[uart] Stop the RX FIFO from overflowing\n\nIt holds 32 bytes.";
static const char valid_reply[] =
    "{\"rationale\": \"Stated.\", \"label\": \"functional\", \"confidence\": 0.9,\n"
    "\"context\": \"It holds 32 bytes.\", \"intention\": \"Lose nothing.\",\n"
    "\"old_behaviour\": \"It overflowed.\", \"new_behaviour\": \"It stalls.\"}";
static LlmSettings settings = {.min_confidence = 0.2, .low_confidence = 0.6, .max_unsupported = 2};

// Checks `valid_reply` with `substring` replaced. Returns the record, with the request added to it.
static json_t *check_modified_reply(FilterReason expected, const char *substring,
                                    const char *replacement) {
    g_autoptr(GString) reply = g_string_new(valid_reply);
    assert_int_equal(g_string_replace(reply, substring, replacement, 1), 1);
    g_autoptr(ReplyChecks) checks = reply_checks_new(&settings);
    g_autofree char *request = NULL;
    g_autofree char *structured = NULL;
    FilterReason reason = reply_checks_apply(&request, &structured, checks, reply->str, message);
    if (reason != expected) {
        fail_msg("filter reason %d, expected %d, for %s", reason, expected, reply->str);
    }
    json_t *record = json_loads(structured, 0, NULL);
    json_object_set_new(record, "request", json_string(request));
    return record;
}

static void assert_flags(const json_t *record, const char *expected) {
    g_autofree char *flags = json_to_string(json_object_get(record, "flags"));
    assert_string_equal(flags, expected);
}

TEST(test_reply_checks_compose_each_request_form) {
    const char *requests[] = {
        "It stalls.\n\nIt overflowed.\n\nLose nothing.\n\nIt holds 32 bytes.", message,
        "[uart] Stop the RX FIFO from overflowing\n\nIt holds 32 bytes.\n\n"
        "It stalls.\n\nIt overflowed.\n\nLose nothing.\n\nIt holds 32 bytes."};
    for (int form = REQUEST_BOTH; form >= 0; form--) {
        settings.request = form;
        g_autoptr(json_t) record = check_modified_reply(FILTER_KEPT, "{", "{");
        assert_string_equal(get_string_member(record, "request"), requests[form]);
        assert_string_equal(get_string_member(record, "message"), message);
        assert_flags(record, "[]");
    }
}

TEST(test_reply_checks_repair_json) {
    const char *cases[][2] = {{"{", "Here you are:\n```json\n{"},
                              {"}", "}\n```\nI hope {that} helps."},
                              {"{", "<think>Use {braces}?</think>{"},
                              {"}", ",\n}"},
                              {"It stalls", "It\nstalls"},
                              {"0.9", "\"0.9\""},
                              {"new_behaviour", "New Behavior"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) record = check_modified_reply(FILTER_KEPT, cases[i][0], cases[i][1]);
        assert_string_equal(get_string_member(record, "new_behaviour"), "It stalls.");
        assert_flags(record, "[\"repaired\"]");
    }
}

TEST(test_reply_checks_return_filter_reason) {
    const struct {
        FilterReason reason;
        const char *substring, *replacement;
    } cases[] = {
        {FILTER_MALFORMED, "\"}", ""},
        {FILTER_MALFORMED, "intention", "purpose"},
        {FILTER_MALFORMED, "0.9", "90"},
        {FILTER_MALFORMED, "0.9", "-0.1"},
        {FILTER_MALFORMED, "0.9", "\"high\""},
        {FILTER_MALFORMED, "\"Stated.\"", "[1]"},
        {FILTER_MALFORMED, "functional", "bug fix"},
        {FILTER_NON_FUNCTIONAL, "functional", "Non-Functional"},
        {FILTER_NON_FUNCTIONAL, "functional", "nonfunctional"},
        {FILTER_UNCLEAR, "functional", "UNCLEAR"},
        {FILTER_LOW_CONFIDENCE, "0.9", "0.1"},
        {FILTER_NO_SUMMARY, "It overflowed.", " "},
        {FILTER_NO_SUMMARY, "It overflowed.", "It stalls."},
        {FILTER_NO_SUMMARY, "\"It stalls.\"", "null"},
        {FILTER_NO_SUMMARY, "It stalls.", "See rtl/uart.sv."},
        {FILTER_UNSUPPORTED, "Lose nothing.", "Guard tx_ready, the DMA and `parity`."},
        {FILTER_UNSUPPORTED, "It holds 32 bytes.", "It has sha256, BaudGen and an LFSR."},
        {FILTER_KEPT, "Lose nothing.", "Guard the UART's rx_fifo, RxFifo and FIFOs, DMA and CRC."},
        {FILTER_UNSUPPORTED, "0.9,\n\"context\": \"It", "0.5,\n\"context\": \"The DMA"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_decref(
            check_modified_reply(cases[i].reason, cases[i].substring, cases[i].replacement));
    }
    g_autoptr(json_t) low_confidence_record = check_modified_reply(FILTER_KEPT, "0.9", "0.5");
    assert_flags(low_confidence_record, "[\"low_confidence\"]");
}

TEST(test_reply_checks_trim_summaries) {
    const char *cases[][2] = {
        {"It stalls in hw/ip/uart/rtl/uart_rx.sv.", "It stalls."},
        {"In `uart.sv:12`, it stalls (lines 4-9).", "it stalls."},
        {"The check on line 40 of the file uart.v stalls.", "The check stalls."},
        {"It stalls in rtl/uart.", "It stalls."},
        {"It stalls. It waits! It resumes. It ends.", "It stalls. It waits!"},
        {"It stalls, e.g. at 1.5 V. It waits.", NULL},
        {"Interrupt line 3 and the hw/sw read/write path use cfg.valid and req.count.", NULL}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) record = check_modified_reply(FILTER_KEPT, "It stalls.", cases[i][0]);
        assert_string_equal(get_string_member(record, "new_behaviour"),
                            cases[i][cases[i][1] ? 1 : 0]);
        assert_flags(record, cases[i][1] ? "[\"trimmed\"]" : "[]");
    }
}

TEST(test_reply_checks_clear_edit_context) {
    const char *edit_descriptions[] = {"Adds a stall.", "Fix the count.", "The bug was fixed.",
                                       "It now stalls."};
    for (size_t i = 0; i < G_N_ELEMENTS(edit_descriptions); i++) {
        g_autoptr(json_t) record =
            check_modified_reply(FILTER_KEPT, "It holds 32 bytes.", edit_descriptions[i]);
        assert_string_equal(get_string_member(record, "context"), "");
        assert_flags(record, "[\"context_cleared\"]");
    }
    g_autoptr(json_t) record = check_modified_reply(FILTER_KEPT, "It holds 32 bytes.",
                                                    "Its address changes at a fixed rate.");
    assert_flags(record, "[]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_reply_checks_compose_each_request_form),
        cmocka_unit_test(test_reply_checks_repair_json),
        cmocka_unit_test(test_reply_checks_return_filter_reason),
        cmocka_unit_test(test_reply_checks_trim_summaries),
        cmocka_unit_test(test_reply_checks_clear_edit_context),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
