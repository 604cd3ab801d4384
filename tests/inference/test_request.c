// Request parsing: text normalization and citation extraction.
#include "tests/support/support.h"

#include "inference/request.h"

static RequestParser *parser;

static int create_parser(void **) {
    parser = request_parser_new();
    return 0;
}

static int free_parser(void **) {
    request_parser_free(parser);
    return 0;
}

static void assert_parses_to(const char *pasted, const char *expected) {
    g_auto(ParsedRequest) request = {0};
    assert_ok(request_parse(&request, parser, pasted));
    assert_string_equal(request.text, expected);
}

TEST(test_request_strips_issue_template) {
    assert_parses_to(
        "<!-- Say what happened -> and when.\r\nSee a.sv:3 -->\r\nHi all,\r\n\r\n"
        "## Observed Behavior\r\n\r\nThe FIFO overflows.\r\n\r\n"
        "**Steps to reproduce:**\r\nhttps://example.com/chip/blob/1f/rtl/fifo.sv#L7\r\n"
        "cc @someone\r\nSigned-off-by: A <a@example.com>\r\n",
        "The FIFO overflows.\n\nfifo.sv\ncc");
}

TEST(test_request_keeps_meaningful_headings_and_code) {
    const char *unchanged[] = {"## Parity bug", "The problem is the timeout",
                               "always @(posedge clk_i)", "a <!-- b", "Bug report"};
    for (size_t i = 0; i < G_N_ELEMENTS(unchanged); i++) {
        assert_parses_to(unchanged[i], unchanged[i]);
    }
}

TEST(test_request_parses_citation_formats) {
    const char *formats[] = {"%Warning-LATCH: rtl/rx.sv:40:3: Latch inferred",
                             "** Error: rtl/rx.sv(40): no driver",
                             "\"rtl/rx.sv\", 40: token is 'end'",
                             "*E,NOTSTT (rtl/rx.sv,40|9)",
                             "File \"rtl/rx.sv\" Line 40",
                             "see `rtl/rx.sv`, line 40.",
                             "in rtl/rx.sv at line 40",
                             "[here](rtl/rx.sv#L40)"};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_auto(ParsedRequest) request = {0};
        assert_ok(request_parse(&request, parser, formats[i]));
        assert_int_equal(request.citations->len, 1);
        Citation citation = g_array_index(request.citations, Citation, 0);
        assert_string_equal(citation.path, "rtl/rx.sv");
        assert_int_equal(citation.first_line, 40);
        assert_int_equal(citation.last_line, 40);
    }
}

// `expected` has one character per block: x if the block gets a bonus, otherwise a dot.
static void assert_cites(const char *text, const char *expected) {
    Block blocks[] = {{.file = "a/rtl/rx.sv", .first_line = 10, .last_line = 20},
                      {.file = "a/rtl/rx.sv", .first_line = 22, .last_line = 22},
                      {.file = "b/rtl/rx.sv", .first_line = 10, .last_line = 20},
                      {.file = "b/rtl/uart_rx.sv", .first_line = 10, .last_line = 20}};
    Design design = {.blocks = blocks, .block_count = G_N_ELEMENTS(blocks)};
    g_auto(ParsedRequest) request = {0};
    assert_ok(request_parse(&request, parser, text));
    g_autofree float *bonuses = request_compute_citation_bonuses(&request, &design);
    char actual[] = "....";
    for (size_t i = 0; bonuses && i < G_N_ELEMENTS(blocks); i++) {
        actual[i] = bonuses[i] > 0 ? 'x' : '.';
    }
    assert_string_equal(actual, expected);
    assert_int_equal(bonuses != NULL, strchr(expected, 'x') != NULL);
}

TEST(test_citation_matches_longest_path_suffix) {
    assert_cites("rx.sv:10", "x.x.");
    assert_cites("/build/src/b/rtl/rx.sv:20", "..x.");
    assert_cites("https://example.com/chip/blob/1f/a/rtl/rx.sv#L20-L22", "xx..");
    assert_cites("uart_rx.sv:15 and b/rtl/rx.sv:22", "...x");
    assert_cites("rx.sv:21, x.sv:15, rx.svg:15, rx.sv:99999999999", "....");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_request_strips_issue_template),
        cmocka_unit_test(test_request_keeps_meaningful_headings_and_code),
        cmocka_unit_test(test_request_parses_citation_formats),
        cmocka_unit_test(test_citation_matches_longest_path_suffix),
    };
    return cmocka_run_group_tests(tests, create_parser, free_parser);
}
