// Matching a request against items, and selecting sites from their shares.
#include "tests/support/support.h"

#include "base/random.h"
#include "features/sites/block_fusion.h"
#include "features/sites/site_input.h"
#include "features/sites/site_json.h"

static const char counter[] = "module counter (\n"                                    // 1
                              "  input clk,\n"                                        // 2
                              "  input start\n"                                       // 3
                              ");\n"                                                  // 4
                              "  // physical memory protection, after the rollover\n" // 5
                              "  assign pmp_rv = start;\n"                            // 6
                              "  assign tick = slow & armed;\n"                       // 7
                              "  assign wkup_cnt = tick;\n"                           // 8
                              "  assign other = mstatus;\n"                           // 9
                              "  divider u_divider (.slow(slow));\n"                  // 10
                              "endmodule\n";
static const char divider[] = "module divider;\n"
                              "  assign slow = phase;\n"
                              "  assign idle = pmp_on;\n"
                              "endmodule\n";

static SiteIndex *make_index(const char *first_text, const char *second_text) {
    g_autoptr(GBytes) first = site_file_build(first_text, strlen(first_text));
    g_autoptr(GBytes) second = site_file_build(second_text, strlen(second_text));
    return site_index_new((const char *[]){"counter.sv", "divider.sv"}, (GBytes *[]){first, second},
                          2);
}

static float get_channel(const char *request, uint32_t file, uint32_t line, Channel channel) {
    g_autoptr(SiteIndex) index = make_index(counter, divider);
    g_autoptr(SiteEvidence) evidence = site_evidence_new(index, request);
    const IndexedSource *source = &index->files[file];
    uint32_t item = source->first_item + site_file_count_items_before(&source->content, line);
    return evidence->channels[item].values[channel];
}

TEST(test_evidence_matches_abbreviations_and_compounds) {
    assert_true(get_channel("wakeup", 0, 8, CHANNEL_FUZZY) > 0);
    assert_true(get_channel("status", 0, 9, CHANNEL_FUZZY) > 0);
    assert_true(get_channel("wakeup", 0, 9, CHANNEL_FUZZY) == 0);
}

TEST(test_evidence_learns_acronyms_from_another_files_comment) {
    assert_true(get_channel("protection", 1, 3, CHANNEL_FUZZY) > 0);
    assert_true(get_channel("protection", 1, 2, CHANNEL_FUZZY) == 0);
}

TEST(test_evidence_propagates_along_fan_in) {
    assert_true(get_channel("armed", 1, 2, CHANNEL_CODE) == 0);
    assert_true(get_channel("armed", 1, 2, CHANNEL_FAN_IN) >
                2 * get_channel("armed", 1, 3, CHANNEL_FAN_IN));
}

TEST(test_evidence_propagates_down_the_hierarchy) {
    g_autoptr(SiteIndex) index = make_index(counter, divider);
    g_autoptr(SiteEvidence) evidence = site_evidence_new(index, "armed");
    assert_true(evidence->files[1].scores[FILE_SCORE_PARENTS] ==
                evidence->files[0].scores[FILE_SCORE_TOTAL]);
    assert_true(evidence->files[0].scores[FILE_SCORE_PARENTS] == 0);
}

TEST(test_evidence_discounts_pasted_logs) {
    float in_prose = get_channel("Fix other\n\nIt is about phase", 1, 2, CHANNEL_CODE);
    float in_log = get_channel("Fix other\n\nUVM_INFO @ 10: phase", 1, 2, CHANNEL_CODE);
    assert_true(in_log > 0 && in_log < in_prose / 2);
}

TEST(test_input_accepts_empty_files_and_requests) {
    g_autoptr(SiteIndex) index = make_index("", divider);
    g_autoptr(SiteEvidence) evidence = site_evidence_new(index, "?");
    g_autofree SiteInput *input = site_input_new(evidence, (uint32_t[]){0, 3}, 2);
    assert_int_equal(input->word_count, 0);
    assert_int_equal(site_index_find_item_file(index, input->rows[0].item), 1);
}

// Returns zero shares for every item of `index`.
static ItemShares *make_shares(const SiteIndex *index) {
    ItemShares *items = g_new(ItemShares, index->item_count);
    for (uint32_t i = 0; i < index->item_count; i++) {
        items[i] = (ItemShares){i, .file = site_index_find_item_file(index, i)};
    }
    return items;
}

TEST(test_selection_neither_pads_nor_splits) {
    g_autoptr(SiteIndex) index = make_index(counter, divider);
    g_autofree ItemShares *items = make_shares(index);
    items[5].shares[TOUCH_EDIT] = items[6].shares[TOUCH_EDIT] = 0.4f;
    items[7].shares[TOUCH_EDIT] = 0.001f;
    items[2].shares[TOUCH_INSERT_AFTER] = 0.01f;
    g_autoptr(GArray) sites = sites_select(index, items, index->item_count, 2);
    g_autoptr(json_t) edit = site_to_json(&g_array_index(sites, Site, 0), index);
    g_autofree char *edit_text = json_to_string(json_object_get(edit, "code"));
    assert_string_equal(edit_text,
                        "[\"  assign tick = slow & armed;\",\"  assign wkup_cnt = tick;\"]");
    assert_string_equal(json_string_value(json_object_get(edit, "action")), "edit");
    Site insertion = g_array_index(sites, Site, 1);
    assert_true(insertion.is_insertion);
    assert_int_equal(insertion.insert_after, 3);
}

TEST(test_selection_covers_each_item_once) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < 8; i++) {
        g_string_append(text, counter);
    }
    g_autoptr(SiteIndex) index = make_index(text->str, divider);
    Random random = {1};
    for (int round = 0; round < 20; round++) {
        g_autofree ItemShares *items = make_shares(index);
        for (uint32_t i = 0; i < index->item_count; i++) {
            items[i].shares[random_below(&random, TOUCH_COUNT)] = random_uniform(&random, 0, 1);
        }
        g_autoptr(GArray) array = sites_select(index, items, index->item_count, UINT32_MAX);
        const Site *sites = (const Site *)array->data;
        uint32_t item_count = 0;
        for (guint i = 0; i < array->len; i++) {
            assert_true(sites[i].last_line - sites[i].first_line < MAX_SITE_LINES);
            assert_true(i == 0 || sites[i].score <= sites[i - 1].score);
            item_count += sites[i].last_item - sites[i].first_item + 1;
            for (guint j = 0; j < i; j++) {
                assert_true(sites[i].file != sites[j].file ||
                            sites[i].last_line < sites[j].first_line ||
                            sites[j].last_line < sites[i].first_line);
            }
        }
        assert_int_equal(item_count, index->item_count);
    }
}

TEST(test_fusion_moves_each_ranking_toward_the_other) {
    g_autoptr(SiteIndex) index = make_index(counter, divider);
    g_autofree ItemShares *items = make_shares(index);
    Block blocks[] = {{"counter.sv", .first_line = 7, .last_line = 7},
                      {"counter.sv", .first_line = 8, .last_line = 8}};
    items[5].shares[TOUCH_EDIT] = 0.8f;
    items[6].shares[TOUCH_EDIT] = 0.2f;
    float site_terms[2];
    block_fusion_apply(site_terms, items, index->item_count, index,
                       &(Design){blocks, .block_count = 2}, (float[]){0, 0});
    assert_true(site_terms[0] > 0 && site_terms[1] < 0);
    assert_true(items[6].shares[TOUCH_EDIT] > 0.21f);
    assert_float_equal(items[5].shares[TOUCH_EDIT] + items[6].shares[TOUCH_EDIT], 1, 1e-5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_evidence_matches_abbreviations_and_compounds),
        cmocka_unit_test(test_evidence_learns_acronyms_from_another_files_comment),
        cmocka_unit_test(test_evidence_propagates_along_fan_in),
        cmocka_unit_test(test_evidence_propagates_down_the_hierarchy),
        cmocka_unit_test(test_evidence_discounts_pasted_logs),
        cmocka_unit_test(test_input_accepts_empty_files_and_requests),
        cmocka_unit_test(test_selection_neither_pads_nor_splits),
        cmocka_unit_test(test_selection_covers_each_item_once),
        cmocka_unit_test(test_fusion_moves_each_ranking_toward_the_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
