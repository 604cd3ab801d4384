// Cutting source text into items.
#include "tests/support/support.h"

#include "base/random.h"
#include "rtl/design/items.h"

static const char source[] = "module m #(\n"                 // 1
                             "  parameter W = 8\n"           // 2
                             ") (\n"                         // 3
                             "  input clk, rst_n,\n"         // 4
                             "  output [W-1:0] q\n"          // 5
                             ");\n"                          // 6
                             "typedef enum {\n"              // 7
                             "  IDLE,\n"                     // 8
                             "  BUSY\n"                      // 9
                             "} state_e;\n"                  // 10
                             "\n"                            // 11
                             "// The next value; end case\n" // 12
                             "assign d = a |\n"              // 13
                             "           b;\n"               // 14
                             "always @(posedge clk)\n"       // 15
                             "  if (!rst_n)\n"               // 16
                             "    q <= 0;\n"                 // 17
                             "  else case (s)\n"             // 18
                             "    pkg::IDLE: begin : idle\n" // 19
                             "      q <= d;\n"               // 20
                             "    end\n"                     // 21
                             "  endcase\n"                   // 22
                             "`ifdef FORMAL\n"               // 23
                             "`ASSERT(a, b)\n"               // 24
                             "`endif\n"                      // 25
                             "fifo u_fifo (\n"               // 26
                             "  .d(d)\n"                     // 27
                             ");\n"                          // 28
                             "`define TWO \\\n"              // 29
                             "  begin 2\n"                   // 30
                             "endmodule\n";                  // 31

// Formats each item as FIRST[-LAST] KIND[<PARENT'S LINE].
static char *format_items(const char *text) {
    g_autoptr(GArray) array = items_cut(text, strlen(text));
    const Item *items = (const Item *)array->data;
    GString *result = g_string_new(NULL);
    for (const Item *item = items; item < items + array->len; item++) {
        g_string_append_printf(result, item->last_line > item->first_line ? "%u-%u" : "%u",
                               item->first_line, item->last_line);
        g_string_append_printf(result, " %s", item_kind_names[item->kind]);
        if (item->parent != ITEM_NO_PARENT) {
            g_string_append_printf(result, "<%u", items[item->parent].first_line);
        }
        g_string_append(result, ", ");
    }
    return g_string_free(result, FALSE);
}

static Item find_item(const char *text, uint32_t line) {
    g_autoptr(GArray) items = items_cut(text, strlen(text));
    guint i = 0;
    while (g_array_index(items, Item, i).last_line < line) {
        i++;
    }
    return g_array_index(items, Item, i);
}

TEST(test_items_follow_statements_and_lists) {
    g_autofree char *items = format_items(source);
    assert_string_equal(
        items, "1 module, 2 parameter<1, 3 end<1, 4 input<1, 5 output<1, 6 end<1, 7 typedef, "
               "8 enum member<7, 9 enum member<7, 10 end<7, 13-14 assign, 15 always, 16 if<15, "
               "17 register update<16, 18 else<15, 19 case item<18, 20 register update<19, "
               "21 end<19, 22 end<18, 23 directive, 24 call, 25 directive, 26 instance, "
               "27 connection<26, 28 end<26, 29-30 define, 31 end, ");
}

TEST(test_items_continue_a_header_after_imports) {
    g_autofree char *items =
        format_items("module m\n import p::*;\n import q::*;\n#(\n"
                     " parameter W\n) (\n input a\n);\nimport r::*;\nwire b;\n");
    assert_string_equal(items, "1-4 module, 5 parameter<1, 6 end<1, 7 input<1, 8 end<1, "
                               "9 directive, 10 declaration, ");
}

TEST(test_items_record_their_context) {
    assert_int_equal(find_item(source, 13).comment_line_count, 1);
    assert_int_equal(find_item(source, 13).flags, ITEM_STARTS_PARAGRAPH);
    assert_true(find_item(source, 17).flags & ITEM_IN_RESET_BRANCH);
    assert_int_equal(find_item(source, 20).flags, ITEM_IN_PROCESS | ITEM_IN_CLOCKED_PROCESS);
    assert_true(find_item(source, 24).flags & ITEM_IN_VERIFICATION);
    assert_int_equal(find_item(source, 26).flags, 0);
}

TEST(test_items_ignore_crlf_and_bom) {
    g_autoptr(GString) saved = g_string_new(source);
    g_string_replace(saved, "\n", "\r\n", 0);
    g_autofree char *expected = format_items(source);
    g_autofree char *actual = format_items(g_string_prepend(saved, "\xEF\xBB\xBF")->str);
    assert_string_equal(actual, expected);
}

TEST(test_items_of_random_text_are_short_and_ordered) {
    g_auto(GStrv) tokens = g_strsplit(source, " ", -1);
    Random random = {1};
    for (int round = 0; round < 300; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int i = 0; i < 200; i++) {
            g_string_append_printf(text, "%s ",
                                   tokens[random_below(&random, g_strv_length(tokens))]);
        }
        g_autoptr(GArray) items = items_cut(text->str, text->len);
        for (guint i = 0, previous_line = 0; i < items->len; i++) {
            Item item = g_array_index(items, Item, i);
            assert_true(item.first_line > previous_line);
            assert_true(item.last_line - item.first_line < MAX_SITE_LINES);
            assert_true(item.parent < i || item.parent == ITEM_NO_PARENT);
            assert_true(item.start < item.end && item.end <= text->len);
            previous_line = item.last_line;
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_items_follow_statements_and_lists),
        cmocka_unit_test(test_items_continue_a_header_after_imports),
        cmocka_unit_test(test_items_record_their_context),
        cmocka_unit_test(test_items_ignore_crlf_and_bom),
        cmocka_unit_test(test_items_of_random_text_are_short_and_ordered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
