// Fuzzes the parser of simulator file lists. Every resulting file must exist, and every macro must
// be valid.
#include "tests/fuzz/fuzz.h"

#include "base/file.h"
#include "rtl/source/file_list.h"
#include "rtl/source/file_list_lexer.h"

static void add_seeds(GPtrArray *seeds) {
    write_temp_file("lists/rtl/a b.sv", "");
    write_temp_file("lists/inner.f", "rtl/*.sv\n");
    g_setenv("DIR", "rtl", TRUE);
    fuzz_add_seed(seeds, "\uFEFF// c\r\n+incdir+rtl+${DIR} +define+A=8'hff+B=\"x+y\" \\\n"
                         "-F inner.f -v \"rtl/a b.sv\" /* c */ -y $(DIR) -top t -DX -Irtl # c\n"
                         "rtl/a\\ b.sv x.cpp");
}

// A mutated list must not name paths outside the temporary directory.
static bool has_only_local_paths(const GArray *words) {
    for (guint i = 0; i < words->len; i++) {
        const char *text = g_array_index(words, ListWord, i).text;
        if (g_regex_match_simple("(^|\\+|^-I)/|\\.[.*?[]", text, G_REGEX_RAW, 0)) {
            return false;
        }
    }
    return true;
}

static Status run_input(FuzzInput input) {
    g_autoptr(GArray) words = NULL;
    TRY(file_list_split_words(&words, input.bytes, "input"));
    if (!has_only_local_paths(words)) {
        return error_input("skipped: a path is outside the temporary directory");
    }
    g_auto(FileLists) lists = {0};
    TRY(file_lists_read(&lists, NULL,
                        (char *[]){(char *)fuzz_write_file("lists/all.f", input), NULL}));
    for (guint i = 0; i < lists.paths->len; i++) {
        assert_true(file_exists(lists.paths->pdata[i]));
    }
    for (guint i = 0; i < lists.defines->len; i++) {
        assert_true(define_is_valid(lists.defines->pdata[i]));
    }
    return STATUS_OK;
}

const FuzzTarget fuzz_target = {add_seeds, run_input,
                                (const char *const[]){" -F all.f ", " -F ", "+define+", "+incdir+",
                                                      "${", "$(", "\\", "\"", "'", "\x01", NULL},
                                2000};
