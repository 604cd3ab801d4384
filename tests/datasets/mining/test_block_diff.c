// The block-level diff. A letter is a block, and a digit starts a file; files 1 and 6, 2 and 7 and
// so on contain the same module.
#include "base/random.h"
#include "datasets/mining/block_diff.h"
#include "tests/support/support.h"

constexpr int MAX_BLOCKS = 64;

typedef struct {
    Block blocks[MAX_BLOCKS];
    BlockMatch matches[MAX_BLOCKS];
    size_t count;
} Side;

static void parse_side(Side *side, const char *text) {
    static const char *const names[] = {"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"};
    side->count = 0;
    for (int file = 0; *text; text++) {
        if (g_ascii_isdigit(*text)) {
            file = *text - '0';
        } else {
            Block *block = &side->blocks[side->count];
            *block = (Block){.file = names[file], .module = names[file % 5], .token_hash = *text};
            side->matches[side->count++] = (BlockMatch){block, false};
        }
    }
}

// Returns `before` with the unmatched blocks in upper case.
static char *mark_changed(const char *before, const char *after) {
    Side sides[2];
    parse_side(&sides[0], before);
    parse_side(&sides[1], after);
    block_diff_match(sides[0].matches, sides[0].count, sides[1].matches, sides[1].count);
    char *marked = g_strdup(before);
    const BlockMatch *match = sides[0].matches;
    for (char *c = marked; *c; c++) {
        if (!g_ascii_isdigit(*c) && !(match++)->is_matched) {
            *c = g_ascii_toupper(*c);
        }
    }
    return marked;
}

TEST(test_block_diff_finds_edited_duplicate) {
    const char *cases[][2] = {
        {"abc", "cab"},       {"aBc", "ac"},        {"1ab2cd", "1a2cbd"}, {"1Xa2xb", "1ya2xb"},
        {"1xa2Xb", "1xa2yb"}, {"aXbaxb", "aybaxb"}, {"axbaXb", "axbayb"}, {"PXxQ", "ryxs"},
        {"PxXQ", "rxys"},     {"1Xa2xb", "7xb6ya"}, {"AB", ""},           {"", "ab"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *before = g_ascii_strdown(cases[i][0], -1);
        g_autofree char *marked = mark_changed(before, cases[i][1]);
        assert_string_equal(marked, cases[i][0]);
    }
}

static char *make_random_side(Random *random) {
    GString *text = g_string_new(NULL);
    for (int file = 0; file < 10; file++) {
        g_string_append_c(text, (char)('0' + file));
        for (int i = (int)random_below(random, 12) - 6; i > 0; i--) {
            g_string_append_c(text, (char)('a' + random_below(random, 5)));
        }
    }
    return g_string_free_and_steal(text);
}

static int count_letter(const char *text, int letter) {
    int count = 0;
    for (; *text; text++) {
        count += *text == letter;
    }
    return count;
}

TEST(test_block_diff_equals_multiset_difference) {
    Random random = {1};
    for (int iteration = 0; iteration < 2000; iteration++) {
        g_autofree char *before = make_random_side(&random);
        g_autofree char *after = make_random_side(&random);
        g_autofree char *marked = mark_changed(before, after);
        for (int letter = 'a'; letter <= 'e'; letter++) {
            assert_int_equal(count_letter(marked, g_ascii_toupper((char)letter)),
                             MAX(0, count_letter(before, letter) - count_letter(after, letter)));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_block_diff_finds_edited_duplicate),
        cmocka_unit_test(test_block_diff_equals_multiset_difference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
