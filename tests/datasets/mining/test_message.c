// Conversion of commit messages to requests.
#include "base/random.h"
#include "datasets/mining/message.h"
#include "tests/support/support.h"

static MessageRules *create_rules(void) {
    MessageRules *rules = NULL;
    assert_ok(message_rules_new(&rules, (char *[]){"lint(ing)?", "clean-?up", NULL}));
    message_rules_match_all_trailers(rules);
    message_rules_add_name(rules, "Fixture Writer", NULL);
    message_rules_add_name(rules, "core", NULL);
    return rules;
}

TEST(test_message_clean_removes_personal_data) {
    const char *cases[][2] = {
        {"Fix it\n\nBody.\n\nSigned-off-by: A B <a@example.org>\nco-authored-by: C\nChange-Id: "
         "I1\n",
         "Fix it\n\nBody."},
        {"\r\nFix it\r\n\r\n\r\n\r\nBody.\r\nReviewed-by: A\r\nMore.\r\n",
         "Fix it\n\nBody.\nMore."},
        {"Fix it\n\n(cherry picked from commit 12ab)\n- Fixes #12, org/repo#13.", "Fix it"},
        {"Fix it\n\nFixes #12 by resetting.\nNote: keep this",
         "Fix it\n\nFixes #12 by resetting.\nNote: keep this"},
        {"power-on: hold reset", "power-on: hold reset"},
        {"Thanks @some-one and @org/team, mail a.b@example.org", "Thanks and , mail"},
        {"Found by Some Other <o@example.org> in [a test](https://example.org/a?b=1)",
         "Found by in [a test]"},
        {"Use @(posedge clk), @* and f() at lib@12ab",
         "Use @(posedge clk), @* and f() at lib@12ab"},
        {"Fix the core (Fixture Writer), not Fixture Writers",
         "Fix the core , not Fixture Writers"},
        {"Bad \xff byte", "Bad \uFFFD byte"},
    };
    g_autoptr(MessageRules) rules = create_rules();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *request = message_clean(rules, cases[i][0], NULL);
        assert_string_equal(request, cases[i][1]);
    }
}

TEST(test_message_clean_removes_trailers_with_any_key) {
    const char *cases[][2] = {
        {"Fix it\n\nBody.\n\nReviewer: Some One\nTicket: CHIP-12\nBUG=b:34\n", "Fix it\n\nBody."},
        {"Fix it\r\n\r\nTested-with: a long\r\n  folded value\r\nSigned-off-by: A\r\n", "Fix it"},
        {"Fix it\n\nOne.\n\nTicket: 1\nAcked-by: A\n\nTwo.\n\nTicket: 2", "Fix it\n\nOne.\n\nTwo."},
        {"Fix it\n\nProse.\nFormer-commit-id: 12ab\nSigned-off-by: A", "Fix it\n\nProse."},
        {"Fix it\n\nCause: no reset\n\nSigned-off-by: A", "Fix it\n\nCause: no reset"},
        {"Fix it\n\nNote: this sentence\ncontinues.", "Fix it\n\nNote: this sentence\ncontinues."},
        {"Fix it\n\npkg::state_t is wider", "Fix it\n\npkg::state_t is wider"},
        {"\n\nuart: fix it\n", "uart: fix it"},
    };
    g_autoptr(MessageRules) rules = create_rules();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *request = message_clean(rules, cases[i][0], NULL);
        assert_string_equal(request, cases[i][1]);
    }
    g_autoptr(MessageRules) known_rules = NULL;
    assert_ok(message_rules_new(&known_rules, (char *[]){NULL}));
    g_autofree char *request = message_clean(known_rules, "Fix it\n\nTicket: 1\nAcked-by: A", NULL);
    assert_string_equal(request, "Fix it\n\nTicket: 1");
}

TEST(test_message_clean_converts_encoding) {
    g_autoptr(MessageRules) rules = create_rules();
    g_autofree char *converted = message_clean(rules, "\xb8\xb4\xce\xbb", "GBK");
    g_autofree char *unknown = message_clean(rules, "plain", "no-such-encoding");
    assert_string_equal(converted, "复位");
    assert_string_equal(unknown, "plain");
}

TEST(test_message_chore_matches_subject_words) {
    g_autoptr(MessageRules) rules = create_rules();
    assert_true(message_is_chore(rules, "[aes/LINT] Fix widths"));
    assert_true(message_is_chore(rules, "Some clean-up"));
    assert_false(message_is_chore(rules, "Fix the clint timer"));
    assert_false(message_is_chore(rules, "Fix the timer\n\nFound by linting."));
}

TEST(test_message_counts_alphanumeric_words) {
    assert_int_equal(message_count_words("[aes] Fix tx_fifo - twice\n\n* 2"), 5);
    assert_int_equal(message_count_words("修复复位"), 4);
    assert_int_equal(message_count_words(""), 0);
}

TEST(test_message_clean_sanitizes_random_input) {
    const char *fragments[] = {"word",
                               "\n",
                               "\r\n",
                               "(",
                               ")",
                               "é",
                               "\xc3",
                               "Fixes #1",
                               "secret@example.org",
                               "@secret",
                               "https://example.org/secret",
                               "Fixture Writer",
                               "\nAcked-by: secret\n"};
    g_autoptr(MessageRules) rules = create_rules();
    Random random = {1};
    for (int iteration = 0; iteration < 500; iteration++) {
        g_autoptr(GString) message = g_string_new("Subject");
        for (int i = 0; i < 12; i++) {
            g_string_append_printf(message, " %s",
                                   fragments[random_below(&random, G_N_ELEMENTS(fragments))]);
        }
        g_autofree char *request = message_clean(rules, message->str, NULL);
        assert_true(g_str_has_prefix(request, "Subject") && g_utf8_validate(request, -1, NULL));
        assert_null(strstr(request, "secret"));
        assert_null(strstr(request, "Writer"));
    }
}

TEST(test_message_clean_removes_names_from_other_trailers) {
    g_autoptr(MessageRules) rules = create_rules();
    message_rules_add_trailer_names(
        rules,
        "Fix it\r\n\r\nReviewed-by: Ada van Dam <a@example.org>\r\nCo-authored-by: Grace "
        "Hopper\r\nTested-by: make check\r\n",
        NULL);
    g_autofree char *request =
        message_clean(rules, "Ask Ada van Dam or Grace Hopper to run make check", NULL);
    assert_string_equal(request, "Ask or to run make check");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_message_clean_removes_personal_data),
        cmocka_unit_test(test_message_clean_removes_trailers_with_any_key),
        cmocka_unit_test(test_message_clean_removes_names_from_other_trailers),
        cmocka_unit_test(test_message_clean_converts_encoding),
        cmocka_unit_test(test_message_chore_matches_subject_words),
        cmocka_unit_test(test_message_counts_alphanumeric_words),
        cmocka_unit_test(test_message_clean_sanitizes_random_input),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
