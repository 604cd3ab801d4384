// WordPiece on a byte trie: the longest match at a position takes one traversal, regardless of its
// length.
#include "features/text/wordpiece.h"

#include "base/bom.h"
#include "features/text/bert_pretokenizer.h"

#include <string.h>

enum { NO_ID = -1 };
enum { ROOT = (1 << 24) - 1 }; // any other node's ID is 1 + its slot index

// The trie is stored as one open-addressing hash table of its edges.
typedef struct {
    uint32_t edge; // parent << 8 | byte; 0 in an empty slot
    int32_t id;    // of the token that ends here, or NO_ID
} Slot;

struct WordPiece {
    Slot *slots;
    int slot_bits;
    uint32_t continuation; // the trie node of "##"
    int32_t unk_id, cls_id, sep_id;
    int size;
    bool lower_case;
};

// Returns the slot that holds `edge`, or the empty slot where it would be inserted.
static inline uint32_t find_slot(const WordPiece *wordpiece, uint32_t edge) {
    uint32_t slot = edge * 0x9e3779b1U >> (32 - wordpiece->slot_bits);
    while (wordpiece->slots[slot].edge != edge && wordpiece->slots[slot].edge != 0) {
        slot = (slot + 1) & ((1U << wordpiece->slot_bits) - 1);
    }
    return slot;
}

static uint32_t insert_token(WordPiece *wordpiece, const char *token, size_t size) {
    uint32_t node = ROOT;
    for (size_t i = 0; i < size; i++) {
        uint32_t edge = node << 8 | (uint8_t)token[i];
        uint32_t slot = find_slot(wordpiece, edge);
        if (wordpiece->slots[slot].edge == 0) {
            wordpiece->slots[slot] = (Slot){edge, NO_ID};
        }
        node = slot + 1;
    }
    return node;
}

// Returns the size of the longest token under `node` that is a prefix of `word`, or 0. Sets `id` on
// a match.
static inline size_t match_longest_prefix(int32_t *id, const WordPiece *wordpiece, uint32_t node,
                                          const char *word, size_t size) {
    size_t match_size = 0;
    for (size_t i = 0; i < size; i++) {
        uint32_t slot = find_slot(wordpiece, node << 8 | (uint8_t)word[i]);
        if (wordpiece->slots[slot].edge == 0) {
            break;
        }
        if (wordpiece->slots[slot].id != NO_ID) {
            *id = wordpiece->slots[slot].id;
            match_size = i + 1;
        }
        node = slot + 1;
    }
    return match_size;
}

static Status find_special_token(int32_t *id, const WordPiece *wordpiece, const char *token,
                                 const char *origin) {
    return match_longest_prefix(id, wordpiece, ROOT, token, strlen(token)) == strlen(token)
               ? STATUS_OK
               : error_input("%s: the token %s is missing; expected a BERT vocabulary", origin,
                             token);
}

// A token's ID is its 0-based line number, so an empty line consumes an ID too, unless it ends the
// file.
static void insert_lines(WordPiece *wordpiece, const char *line) {
    for (int32_t id = 0; *line; id++) {
        const char *end = strchrnul(line, '\n');
        size_t size = end - line;
        while (size > 0 && g_ascii_isspace(line[size - 1])) {
            size--;
        }
        if (size > 0) {
            wordpiece->slots[insert_token(wordpiece, line, size) - 1].id = id;
            wordpiece->size = id + 1;
        }
        line = *end ? end + 1 : end;
    }
}

Status wordpiece_new(WordPiece **out, const char *vocabulary, bool lower_case, const char *origin) {
    size_t size = strlen(vocabulary);
    g_autoptr(WordPiece) wordpiece = g_new0(WordPiece, 1);
    wordpiece->lower_case = lower_case;
    wordpiece->slot_bits = (int)g_bit_storage(size + size / 8 + 8); // at most one edge per byte
    wordpiece->slots = g_new0(Slot, (size_t)1 << wordpiece->slot_bits);
    wordpiece->continuation = insert_token(wordpiece, "##", 2);
    insert_lines(wordpiece, vocabulary + bom_get_length(vocabulary));
    TRY(find_special_token(&wordpiece->unk_id, wordpiece, "[UNK]", origin));
    TRY(find_special_token(&wordpiece->cls_id, wordpiece, "[CLS]", origin));
    TRY(find_special_token(&wordpiece->sep_id, wordpiece, "[SEP]", origin));
    *out = g_steal_pointer(&wordpiece);
    return STATUS_OK;
}

void wordpiece_free(WordPiece *wordpiece) {
    g_free(wordpiece->slots);
    g_free(wordpiece);
}

int wordpiece_get_vocabulary_size(const WordPiece *wordpiece) {
    return wordpiece->size;
}

typedef struct {
    const WordPiece *wordpiece;
    int32_t *ids;
    int count;
    int capacity; // max_ids minus one for [SEP]
} Encoding;

// A word that the vocabulary cannot fully cover becomes one [UNK], even if the uncovered part is
// past the truncation point.
static bool encode_word(void *context, const char *word, size_t size) {
    Encoding *encoding = context;
    const WordPiece *wordpiece = encoding->wordpiece;
    int count = encoding->count;
    size_t covered_size = 0;
    for (uint32_t node = ROOT; word && covered_size < size; node = wordpiece->continuation) {
        int32_t id = NO_ID;
        size_t piece_size =
            match_longest_prefix(&id, wordpiece, node, word + covered_size, size - covered_size);
        if (piece_size == 0) {
            break;
        }
        if (count < encoding->capacity) {
            encoding->ids[count++] = id;
        }
        covered_size += piece_size;
    }
    if (!word || covered_size < size) {
        count = encoding->count;
        encoding->ids[count++] = wordpiece->unk_id;
    }
    encoding->count = count;
    return count < encoding->capacity;
}

int wordpiece_encode(int32_t *ids, int max_ids, const WordPiece *wordpiece, const char *text) {
    Encoding encoding = {.wordpiece = wordpiece, .ids = ids, .count = 1, .capacity = max_ids - 1};
    ids[0] = wordpiece->cls_id;
    if (encoding.count < encoding.capacity) {
        bert_pretokenize(text, wordpiece->lower_case, encode_word, &encoding);
    }
    ids[encoding.count] = wordpiece->sep_id;
    return encoding.count + 1;
}
