// Fuzzes WordPiece and BPE, with the input as both vocabulary and text. Every token id must be in
// range.
#include "tests/fuzz/fuzz.h"

#include "features/text/bpe.h"
#include "features/text/tokenizer.h"

enum { MAX_TOKENS = 256 };

// Byte-level BPE maps each non-printable byte to a code point from U+0100 up.
static void add_bpe_seed(GPtrArray *seeds) {
    g_autoptr(GString) text = g_string_new(BPE_HEADER "\n<s>\n<pad>\n</s>\n<unk>\n");
    for (gunichar byte = 0, next_code_point = 256; byte < 256; byte++) {
        bool printable = (byte > ' ' && byte < 127) || (byte > 160 && byte != 173);
        g_string_append_c(g_string_append_unichar(text, printable ? byte : next_code_point++),
                          '\n');
    }
    fuzz_add_seed(seeds, g_string_append(text, "ab\nabc\nĠa\n\na b\nab c\nĠ a\n")->str);
}

static void add_seeds(GPtrArray *seeds) {
    fuzz_add_seed(seeds, "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nclock\n##s\nÉ\n中\n_\n#\n");
    add_bpe_seed(seeds);
}

static Status run_input(FuzzInput input) {
    g_autoptr(Tokenizer) tokenizer = NULL;
    TRY(tokenizer_new(&tokenizer, input.bytes, input.size % 2, "input"));
    int max_tokens = 2 + (int)(input.size % MAX_TOKENS);
    g_autofree int32_t *ids = g_new(int32_t, max_tokens);
    int token_count =
        tokenizer_encode(ids, max_tokens, tokenizer, input.bytes + MAX(input.size, 64) - 64);
    assert_int_in_range(token_count, 2, max_tokens);
    for (int i = 0; i < token_count; i++) {
        assert_int_in_range(ids[i], 0, tokenizer_get_vocabulary_size(tokenizer) - 1);
    }
    return STATUS_OK;
}

const FuzzTarget fuzz_target = {add_seeds, run_input,
                                (const char *const[]){"##", "[SEP]", "\n\n", "abcabc", "'ll", "  ",
                                                      "\xcc\x81", "İ", "한", NULL},
                                3000};
