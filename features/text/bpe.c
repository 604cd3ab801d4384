// A word starts as one symbol per byte, and a min-heap yields the next pair to merge, so an n-byte
// word costs O(n log n) in the worst case.
#include "features/text/bpe.h"

#include "base/bom.h"
#include "base/file.h"
#include "features/text/added_tokens.h"
#include "features/text/bpe_pretokenizer.h"

#include <string.h>

enum { NO_SYMBOL = -1, MAX_STACK_WORD_SIZE = 128 };

typedef struct {
    int32_t left, right, merged;
    uint32_t rank; // 1-based; 0 in an empty slot
} Merge;

struct Bpe {
    Merge *merges; // open addressing, keyed by the pair; load factor at most 0.5
    int merge_bits;
    int32_t byte_ids[256]; // the token ID of each byte
    int32_t bos_id, eos_id;
    int size;
    AddedTokens *added_tokens; // NULL without options
    int adds_prefix_space;
};

Status vocabulary_join_tokens(char **lines, json_t *ids, const char *origin) {
    size_t count = json_object_size(ids);
    g_autofree const char **tokens = g_new0(const char *, count + 1);
    const char *token = NULL;
    json_t *value = NULL;
    json_object_foreach(ids, token, value) {
        size_t id = json_is_integer(value) ? (size_t)json_integer_value(value) : count;
        if (id >= count || tokens[id] || !*token || strpbrk(token, "\r\n")) {
            return error_input(
                "%s: token '%s' must be a single line and have a unique id less than %zu", origin,
                token, count);
        }
        tokens[id] = token;
    }
    *lines = g_strjoinv("\n", (char **)tokens);
    return STATUS_OK;
}

Status bpe_read_vocabulary(char **vocabulary, const char *ids_path, const char *merges_path) {
    g_autoptr(json_t) ids = NULL;
    g_autofree char *merges = NULL;
    g_autofree char *lines = NULL;
    TRY(json_read_file(&ids, ids_path));
    TRY(file_read(&merges, NULL, merges_path));
    TRY(vocabulary_join_tokens(&lines, ids, ids_path));
    const char *first_merge = merges + bom_get_length(merges);
    first_merge =
        g_str_has_prefix(first_merge, "#version") ? strchrnul(first_merge, '\n') : first_merge;
    *vocabulary = g_strconcat(BPE_HEADER "\n", lines, "\n\n", first_merge, NULL);
    return STATUS_OK;
}

// Returns the slot that holds the pair, or the empty slot where it would be inserted.
static inline Merge *find_merge(const Bpe *bpe, int32_t left, int32_t right) {
    size_t slot = ((uint64_t)left << 32 | right) * 0x9e3779b97f4a7c15U >> (64 - bpe->merge_bits);
    while (bpe->merges[slot].rank &&
           (bpe->merges[slot].left != left || bpe->merges[slot].right != right)) {
        slot = (slot + 1) & (((size_t)1 << bpe->merge_bits) - 1);
    }
    return &bpe->merges[slot];
}

typedef struct {
    GHashTable *ids; // maps a token to its element of `lines`
    char **lines;
    const char *origin;
} TokenTable;

static Status find_token(int32_t *id, const TokenTable *tokens, const char *token) {
    char **line = g_hash_table_lookup(tokens->ids, token);
    if (!line) {
        return error_input("%s: the token '%s' is missing; expected a RoBERTa vocabulary "
                           "and its matching merges.txt",
                           tokens->origin, token);
    }
    *id = (int32_t)(line - tokens->lines);
    return STATUS_OK;
}

// A printable byte maps to that Latin-1 character; the others map to consecutive code points from
// U+0100.
static Status find_byte_ids(Bpe *bpe, const TokenTable *tokens) {
    gunichar substitute = 0x100;
    for (gunichar byte = 0; byte < 256; byte++) {
        bool is_printable = (byte > ' ' && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
        char token[8] = {0};
        g_unichar_to_utf8(is_printable ? byte : substitute++, token);
        // With options the input is valid UTF-8, which never has these bytes.
        bool is_unused = bpe->added_tokens && (byte == 0xc0 || byte == 0xc1 || byte >= 0xf5);
        TRY(is_unused ? STATUS_OK : find_token(&bpe->byte_ids[byte], tokens, token));
    }
    return STATUS_OK;
}

static Status add_merge(Bpe *bpe, const TokenTable *tokens, char *line, uint32_t rank) {
    char *space = strchr(line, ' ');
    if (!space) {
        return error_input("%s: invalid merge '%s': expected two space-separated tokens",
                           tokens->origin, line);
    }
    Merge merge = {.rank = rank};
    *space = '\0';
    TRY(find_token(&merge.left, tokens, line));
    TRY(find_token(&merge.right, tokens, space + 1));
    memmove(space, space + 1, strlen(space + 1) + 1);
    TRY(find_token(&merge.merged, tokens, line));
    *find_merge(bpe, merge.left, merge.right) = merge;
    return STATUS_OK;
}

json_t *bpe_parse_options(const char *vocabulary) {
    const char *options = vocabulary + strlen(BPE_HEADER);
    return json_loadb(options, strcspn(options, "\n"), 0, NULL);
}

static Status apply_options(Bpe *bpe, json_t *options, const char *origin) {
    json_t *added_tokens = NULL;
    int uses_nfc = 0;
    json_error_t error;
    if (json_unpack_ex(options, &error, 0, "{s:i, s:i, s:b, s:b, s:o}", "bos", &bpe->bos_id, "eos",
                       &bpe->eos_id, "nfc", &uses_nfc, "prefix_space", &bpe->adds_prefix_space,
                       "added_tokens", &added_tokens) != 0) {
        return error_input("%s: invalid tokenizer options: %s", origin, error.text);
    }
    TRY(added_tokens_new(&bpe->added_tokens, added_tokens, uses_nfc, origin));
    if (MIN(bpe->bos_id, bpe->eos_id) < 0 || MAX(bpe->bos_id, bpe->eos_id) >= 1 << 30) {
        return error_input("%s: the start token %d or the end token %d is out of range", origin,
                           bpe->bos_id, bpe->eos_id);
    }
    return STATUS_OK;
}

Status bpe_new(Bpe **out, const char *vocabulary, const char *origin) {
    const char *header_end = strchrnul(vocabulary, '\n');
    g_auto(GStrv) lines = g_strsplit_set(header_end + (*header_end != '\0'), "\n", -1);
    g_autoptr(json_t) options = bpe_parse_options(vocabulary);
    g_autoptr(GHashTable) ids = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(Bpe) bpe = g_new0(Bpe, 1);
    for (; lines[bpe->size] && *lines[bpe->size]; bpe->size++) {
        g_hash_table_insert(ids, lines[bpe->size], &lines[bpe->size]);
    }
    TokenTable tokens = {ids, lines, origin};
    if (options) {
        TRY(apply_options(bpe, options, origin));
    } else {
        TRY(find_token(&bpe->bos_id, &tokens, "<s>"));
        TRY(find_token(&bpe->eos_id, &tokens, "</s>"));
    }
    TRY(find_byte_ids(bpe, &tokens));

    char **merges = lines + bpe->size;
    bpe->merge_bits = (int)g_bit_storage(g_strv_length(merges)) + 1;
    bpe->merges = g_new0(Merge, (size_t)1 << bpe->merge_bits);
    for (uint32_t i = 0; merges[i]; i++) {
        TRY(*g_strchomp(merges[i]) ? add_merge(bpe, &tokens, merges[i], i + 1) : STATUS_OK);
    }
    *out = g_steal_pointer(&bpe);
    return STATUS_OK;
}

void bpe_free(Bpe *bpe) {
    g_clear_pointer(&bpe->added_tokens, added_tokens_free);
    g_free(bpe->merges);
    g_free(bpe);
}

int bpe_get_vocabulary_size(const Bpe *bpe) {
    int size = MAX(bpe->size, 1 + MAX(bpe->bos_id, bpe->eos_id));
    return bpe->added_tokens ? MAX(size, added_tokens_get_id_limit(bpe->added_tokens)) : size;
}

// A node of the word's doubly linked token list, indexed by its first byte.
typedef struct {
    int32_t id, previous, next;
    const Merge
        *merge; // with the next symbol; NULL for the last symbol and for one that was merged away
} Symbol;

typedef struct {
    const Bpe *bpe;
    Symbol *symbols;
    uint64_t *heap; // entries are rank << 32 | position; capacity is 3 per byte, as a merge pushes
                    // at most 2
    size_t heap_size;
} Merger;

static void push_merge(Merger *merger, int32_t position) {
    Symbol *symbol = &merger->symbols[position];
    symbol->merge = symbol->next == NO_SYMBOL
                        ? NULL
                        : find_merge(merger->bpe, symbol->id, merger->symbols[symbol->next].id);
    if (!symbol->merge || !symbol->merge->rank) {
        return;
    }
    uint64_t entry = (uint64_t)symbol->merge->rank << 32 | position;
    size_t index = merger->heap_size++;
    for (; index > 0 && merger->heap[(index - 1) / 2] > entry; index = (index - 1) / 2) {
        merger->heap[index] = merger->heap[(index - 1) / 2];
    }
    merger->heap[index] = entry;
}

static uint64_t pop_merge(Merger *merger) {
    uint64_t *heap = merger->heap;
    uint64_t first = heap[0];
    uint64_t last = heap[--merger->heap_size];
    size_t index = 0;
    for (size_t child = 1; child < merger->heap_size; index = child, child = 2 * index + 1) {
        child += child + 1 < merger->heap_size && heap[child + 1] < heap[child];
        if (heap[child] >= last) {
            break;
        }
        heap[index] = heap[child];
    }
    heap[index] = last;
    return first;
}

static void merge_word(Merger *merger, const char *word, int32_t size) {
    Symbol *symbols = merger->symbols;
    for (int32_t i = size - 1; i >= 0; i--) {
        symbols[i] = (Symbol){merger->bpe->byte_ids[(uint8_t)word[i]], i - 1,
                              i + 1 < size ? i + 1 : NO_SYMBOL, NULL};
        push_merge(merger, i);
    }
    while (merger->heap_size > 0) {
        uint64_t entry = pop_merge(merger);
        int32_t position = (int32_t)(entry & G_MAXUINT32);
        Symbol *symbol = &symbols[position];
        if (!symbol->merge || symbol->merge->rank != entry >> 32) {
            continue; // stale entry: a neighbor was merged after it was pushed
        }
        symbol->id = symbol->merge->merged;
        symbols[symbol->next].merge = NULL;
        symbol->next = symbols[symbol->next].next;
        if (symbol->next != NO_SYMBOL) {
            symbols[symbol->next].previous = position;
        }
        push_merge(merger, position);
        if (symbol->previous != NO_SYMBOL) {
            push_merge(merger, symbol->previous);
        }
    }
}

// Returns the number of IDs written, at most `capacity`.
static int encode_word(int32_t *ids, int capacity, const Bpe *bpe, const char *word, int32_t size) {
    Symbol short_symbols[MAX_STACK_WORD_SIZE];
    uint64_t short_heap[3 * MAX_STACK_WORD_SIZE];
    bool is_long = size > MAX_STACK_WORD_SIZE;
    g_autofree Symbol *long_symbols = is_long ? g_new(Symbol, size) : NULL;
    g_autofree uint64_t *long_heap = is_long ? g_new(uint64_t, 3 * (size_t)size) : NULL;
    Merger merger = {bpe, is_long ? long_symbols : short_symbols, is_long ? long_heap : short_heap,
                     0};
    merge_word(&merger, word, size);
    int count = 0;
    for (int32_t index = size ? 0 : NO_SYMBOL; index != NO_SYMBOL && count < capacity;
         index = merger.symbols[index].next) {
        ids[count++] = merger.symbols[index].id;
    }
    return count;
}

typedef struct {
    const Bpe *bpe;
    int32_t *ids;
    int count;
    int capacity; // max_ids minus one for the end token
} Encoding;

static bool encode_piece(void *context, int32_t id, const char *text) {
    Encoding *encoding = context;
    if (!text && encoding->count < encoding->capacity) {
        encoding->ids[encoding->count++] = id;
    }
    bool needs_space = text && encoding->bpe->adds_prefix_space && *text != ' ';
    g_autofree char *spaced_text = needs_space ? g_strconcat(" ", text, NULL) : NULL;
    text = spaced_text ? spaced_text : text;
    while (text && *text && encoding->count < encoding->capacity) {
        size_t size = bpe_get_word_size(text);
        encoding->count +=
            encode_word(encoding->ids + encoding->count, encoding->capacity - encoding->count,
                        encoding->bpe, text, (int32_t)MIN(size, G_MAXINT));
        text += size;
    }
    return encoding->count < encoding->capacity;
}

int bpe_encode(int32_t *ids, int max_ids, const Bpe *bpe, const char *text) {
    Encoding encoding = {.bpe = bpe, .ids = ids, .count = 1, .capacity = max_ids - 1};
    ids[0] = bpe->bos_id;
    if (bpe->added_tokens) {
        added_tokens_split(bpe->added_tokens, text, encode_piece, &encoding);
    } else {
        encode_piece(&encoding, 0, text);
    }
    ids[encoding.count] = bpe->eos_id;
    return encoding.count + 1;
}
