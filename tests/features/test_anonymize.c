// Identifier anonymization of RTL text and designs.
#include "tests/support/support.h"

#include "base/random.h"
#include "features/anonymize.h"

// Renumbers placeholders by first occurrence, so that the expected text is independent of the
// hashes.
static gboolean renumber_placeholder(const GMatchInfo *match, GString *out, gpointer seen) {
    guint index = 0;
    char *name = g_match_info_fetch(match, 0);
    if (!g_ptr_array_find_with_equal_func(seen, name, g_str_equal, &index)) {
        index = ((GPtrArray *)seen)->len;
        g_ptr_array_add(seen, g_strdup(name));
    }
    g_free(name);
    g_string_append_printf(out, "V%u", index);
    return FALSE;
}

static void assert_anonymizes_to(const char *text, const char *expected) {
    g_autofree char *anonymized = anonymize_text(text);
    g_autoptr(GRegex) placeholder = g_regex_new("VAR_\\d+", 0, 0, NULL);
    g_autoptr(GPtrArray) seen = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *actual =
        g_regex_replace_eval(placeholder, anonymized, -1, 0, 0, renumber_placeholder, seen, NULL);
    assert_string_equal(actual, expected);
}

TEST(test_anonymize_replaces_only_identifiers) {
    assert_anonymizes_to("always_ff @(posedge clk) if (lid.open) heat <= 8'hff; else heat <= '0;",
                         "always_ff @(posedge V0) if (V1.V2) V3 <= 8'hff; else V3 <= '0;");
    assert_anonymizes_to("assign a$b = $clog2(pkg::N) + state_e'(\\odd.name ) + 1e3 + 4'sb1x_z0;",
                         "assign V0 = $clog2(V1::V2) + V3'(V4 ) + 1e3 + 4'sb1x_z0;");
    assert_anonymizes_to("`ifdef FAST `CHECK(Begin, begin_i) `endif",
                         "`ifdef V0 `V1(V2, V3) `endif");
}

TEST(test_anonymize_strips_comments_and_strings) {
    assert_anonymizes_to("a/* lid\nheat */b // \"lid\n$error(\"lid \\\" // heat\", a)",
                         "V0 \nV1 \n$error(\"\", V0)");
    assert_anonymizes_to("a /* open", "V0  ");
    assert_anonymizes_to("\"open\\\nb", "\"\"\nV0");
}

static int count_lines(const char *text) {
    int count = 0;
    for (; *text; text++) {
        count += *text == '\n';
    }
    return count;
}

TEST(test_anonymize_preserves_line_count) {
    static const char alphabet[] = "ab1_ \n/*\"\\'$`";
    Random random = {1};
    for (int iteration = 0; iteration < 5000; iteration++) {
        char text[24] = {0};
        for (size_t i = 0, size = random_below(&random, sizeof text); i < size; i++) {
            text[i] = alphabet[random_below(&random, sizeof alphabet - 1)];
        }
        g_autofree char *anonymized = anonymize_text(text);
        assert_int_equal(count_lines(anonymized), count_lines(text));
    }
}

TEST(test_anonymize_design_preserves_graph_structure) {
    const DfgNode nodes[] = {
        {7, 8, NODE_INPUT, 0}, {7, 8, NODE_CONSTANT, 0}, {0, 8, NODE_OPERATOR, 3}};
    g_autoptr(Design) design = design_new();
    Block *block = design->blocks = g_new(Block, 1);
    design->block_count = 1;
    *block = (Block){.file = "rtl/kettle.sv",
                     .module = "kettle",
                     .text = "assign kettle = 1;",
                     .comment = "// The kettle",
                     .dfg = {.nodes = nodes, .node_count = 3}};
    anonymize_design(design);
    g_autofree char *all_text =
        g_strconcat(block->file, block->module, block->text, block->comment, NULL);
    assert_null(strstr(all_text, "kettle"));
    assert_contains(block->text, block->module);
    assert_int_not_equal(block->dfg.nodes[0].name_hash, 7);
    assert_int_equal(block->dfg.nodes[0].width, 8);
    assert_int_equal(block->dfg.nodes[1].name_hash, 7);
    assert_int_equal(block->dfg.nodes[2].name_hash, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_anonymize_replaces_only_identifiers),
        cmocka_unit_test(test_anonymize_strips_comments_and_strings),
        cmocka_unit_test(test_anonymize_preserves_line_count),
        cmocka_unit_test(test_anonymize_design_preserves_graph_structure)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
