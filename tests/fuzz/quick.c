// The driver for the regular test suite: runs deterministic mutations of a target's seeds, or else
// the files given as arguments.
#include "tests/fuzz/fuzz.h"

#include "base/file.h"
#include "base/random.h"

#include <unistd.h>

enum { MAX_MUTATIONS = 4, MAX_SPAN_BYTES = 64, INPUT_TIMEOUT_SECONDS = 60 };

static const char *const common_dictionary[] = {"0",
                                                "-1",
                                                "2147483647",
                                                "4294967296",
                                                "9223372036854775807",
                                                "1e999",
                                                "\"",
                                                "\\",
                                                "\n",
                                                "\r",
                                                "\033",
                                                "\xef\xbb\xbf",
                                                "\xff",
                                                "\xe4\xb8",
                                                "é",
                                                "{",
                                                "}",
                                                "[",
                                                "]",
                                                "%s%n",
                                                NULL};

static const char *pick_word(Random *random) {
    bool uses_target_dictionary = fuzz_target.dictionary && random_below(random, 3) > 0;
    const char *const *words = uses_target_dictionary ? fuzz_target.dictionary : common_dictionary;
    return words[random_below(random, g_strv_length((char **)words))];
}

static void splice_seed(GString *input, size_t offset, GBytes *source, Random *random) {
    size_t size = 0;
    const char *bytes = g_bytes_get_data(source, &size);
    size_t first = random_below(random, size + 1);
    size_t length = random_below(random, MIN(size - first, MAX_SPAN_BYTES) + 1);
    g_string_insert_len(input, (gssize)offset, bytes + first, (gssize)length);
}

// Half of the mutations preserve the length; otherwise few inputs would pass a binary format's
// header checks.
static void mutate_input(GString *input, const GPtrArray *seeds, Random *random) {
    size_t offset = random_below(random, input->len + 1);
    size_t span = random_below(random, MIN(input->len - offset, MAX_SPAN_BYTES) + 1);
    switch (random_below(random, 8)) {
    case 0:
        g_string_erase(input, (gssize)offset, random_below(random, 4) > 0 ? (gssize)span : -1);
        break;
    case 1:
    case 2:
        g_string_insert(input, (gssize)offset, pick_word(random));
        break;
    case 3:
        splice_seed(input, offset, seeds->pdata[random_below(random, seeds->len)], random);
        break;
    case 4:
        g_string_overwrite(input, offset, pick_word(random));
        break;
    case 5:
        memset(input->str + offset, random_below(random, 2) > 0 ? 0xff : 0, MIN(span, 4));
        break;
    default:
        if (offset < input->len) {
            input->str[offset] ^= (char)(1 << random_below(random, 8));
        }
    }
}

static void run_mutations(const GPtrArray *seeds) {
    int accepted_count = 0;
    for (int iteration = 0; iteration < fuzz_target.iteration_count; iteration++) {
        Random random = random_fork((Random){1}, iteration);
        GBytes *seed = seeds->pdata[iteration % seeds->len];
        g_autoptr(GString) input =
            g_string_new_len(g_bytes_get_data(seed, NULL), (gssize)g_bytes_get_size(seed));
        for (uint32_t mutation_count = 1 + random_below(&random, MAX_MUTATIONS); mutation_count > 0;
             mutation_count--) {
            mutate_input(input, seeds, &random);
        }
        alarm(INPUT_TIMEOUT_SECONDS);
        accepted_count += fuzz_run_input(input->str, input->len) == STATUS_OK;
    }
    printf("%d of %d mutated inputs were accepted\n", accepted_count, fuzz_target.iteration_count);
}

int main(int argc, char **argv) {
    g_autoptr(GPtrArray) seeds = fuzz_make_seeds();
    if (argc == 1) {
        run_mutations(seeds);
    }
    for (int i = 1; i < argc; i++) {
        g_autofree char *bytes = NULL;
        size_t size = 0;
        assert_ok(file_read(&bytes, &size, argv[i]));
        printf("%s: %s\n", argv[i],
               fuzz_run_input(bytes, size) == STATUS_OK ? "accepted" : error_get_message());
    }
    return 0;
}
