#include "features/ranker/terms.h"

#include <string.h>
#include <xxhash.h>

static constexpr size_t ABBREVIATION_LENGTH = 3;

// English function words, and the keywords that occur in nearly every block. They are sorted, and
// zero-padded so that a binary search compares them as integers.
static const char stop_words[][sizeof(uint64_t)] = {
    "also",  "always",  "an",    "and",    "are",   "as",      "assign", "at",   "be",   "been",
    "begin", "but",     "by",    "can",    "comb",  "commit",  "could",  "do",   "does", "else",
    "end",   "endcase", "ff",    "for",    "from",  "had",     "has",    "have", "if",   "in",
    "into",  "is",      "it",    "its",    "logic", "negedge", "not",    "now",  "of",   "on",
    "or",    "posedge", "rtl",   "should", "so",    "such",    "than",   "that", "the",  "their",
    "then",  "there",   "these", "they",   "this",  "those",   "to",     "was",  "we",   "were",
    "when",  "which",   "while", "will",   "with",  "would"};

static const char *const identifier_suffixes[] = {"_i",   "_o",    "_d",  "_q",  "_ni",
                                                  "_no",  "_n",    "_r",  "_qs", "_reg",
                                                  "_nxt", "_next", "_ff", "_t",  "_e"};

static void lowercase_word(TermToken *token, Word word) {
    token->length = MIN(word.length, MAX_TERM_LENGTH);
    for (size_t i = 0; i < token->length; i++) {
        token->text[i] = (char)(word.start[i] | (g_ascii_isupper(word.start[i]) ? 0x20 : 0));
    }
    token->text[token->length] = '\0';
}

static uint64_t hash_token(const TermToken *token) {
    return XXH3_64bits(token->text, token->length);
}

static inline bool ends_with(const TermToken *token, const char *suffix) {
    size_t length = strlen(suffix);
    return token->length >= length &&
           memcmp(token->text + token->length - length, suffix, length) == 0;
}

// Strips `suffix` if at least `min_length` characters remain. Returns whether it did.
static inline bool strip_suffix(TermToken *token, const char *suffix, size_t min_length) {
    bool can_strip = token->length >= min_length + strlen(suffix) && ends_with(token, suffix);
    token->length -= can_strip ? strlen(suffix) : 0;
    return can_strip;
}

// Less aggressive than the Porter stemmer, since the words in identifiers are mostly short already.
static void stem_token(TermToken *word) {
    if (strip_suffix(word, "ies", 2) || strip_suffix(word, "ied", 2)) {
        word->text[word->length++] = 'y';
    } else if (!ends_with(word, "ss") && !ends_with(word, "us")) {
        strip_suffix(word, "s", 3);
    }
    if (!strip_suffix(word, "ing", 3) && !strip_suffix(word, "ed", 3) &&
        !strip_suffix(word, "ion", 4) && !strip_suffix(word, "er", 4) &&
        !strip_suffix(word, "or", 4)) {
        strip_suffix(word, "e", 3);
    }
    if (word->length > 3 && word->text[word->length - 1] == word->text[word->length - 2]) {
        word->length--;
    }
}

static uint64_t load_stop_word(size_t index) {
    uint64_t packed = 0;
    memcpy(&packed, stop_words[index], sizeof packed);
    return GUINT64_FROM_BE(packed);
}

static bool is_stop_word(const TermToken *token) {
    if (token->length >= sizeof *stop_words) {
        return false;
    }
    uint64_t packed = 0;
    for (size_t i = 0; i < token->length; i++) {
        packed |= (uint64_t)(uint8_t)token->text[i] << (56 - 8 * i);
    }
    size_t first = 0;
    for (size_t count = G_N_ELEMENTS(stop_words); count > 1; count -= count / 2) {
        first += load_stop_word(first + count / 2) <= packed ? count / 2 : 0;
    }
    return load_stop_word(first) == packed;
}

// Lowercases `word` into `token`. Returns false for a stop word or a single character.
static bool lowercase_content_word(TermToken *token, Word word) {
    lowercase_word(token, word);
    return word.length >= 2 && !is_stop_word(token);
}

static bool stem_word(TermToken *token, Word word) {
    bool is_content_word = lowercase_content_word(token, word);
    if (is_content_word) {
        stem_token(token);
    }
    return is_content_word;
}

uint64_t terms_hash_stem(Word word) {
    TermToken token;
    return stem_word(&token, word) ? hash_token(&token) : 0;
}

bool terms_stem_token(StemmedToken *token, Word word) {
    if (!stem_word(&token->stem, word)) {
        return false;
    }
    lowercase_word(&token->surface, word);
    token->stem_hash = hash_token(&token->stem);
    return true;
}

static bool is_vowel(char letter) {
    return letter == 'a' || letter == 'e' || letter == 'i' || letter == 'o' || letter == 'u';
}

// Scores `stem` as an abbreviation of `word`: it must be a shorter subsequence with the same first
// letter. A prefix or a consonant skeleton gets full weight; any other subsequence gets
// `weak_weight`.
static float score_abbreviation(const TermToken *stem, const TermToken *word, float weak_weight) {
    if (stem->length < 2 || stem->length >= word->length || stem->text[0] != word->text[0]) {
        return 0;
    }
    size_t matched_length = 1;
    bool has_vowel = false;
    for (size_t i = 1; i < word->length && matched_length < stem->length; i++) {
        if (word->text[i] == stem->text[matched_length]) {
            has_vowel |= is_vowel(stem->text[matched_length++]);
        }
    }
    if (matched_length < stem->length) {
        return 0;
    }
    bool is_strong = !has_vowel || memcmp(stem->text, word->text, stem->length) == 0;
    return MIN((float)(stem->length - 1) / 3, 1) * (is_strong ? 1 : weak_weight);
}

float terms_score_abbreviation(const StemmedToken *query_token, const StemmedToken *code_token) {
    float score = score_abbreviation(&code_token->stem, &query_token->surface, 0.6f);
    bool try_reverse = score == 0 && query_token->stem.length >= ABBREVIATION_LENGTH;
    return try_reverse ? score_abbreviation(&query_token->stem, &code_token->surface, 0.4f) : score;
}

void terms_append_word(GString *text, Word word) {
    if (text->len > 0 && text->str[text->len - 1] != '\0') {
        g_string_append_c(text, ' ');
    }
    TermToken token;
    word.length -= word.overlap;
    lowercase_word(&token, word);
    g_string_append_len(text, token.text, (gssize)token.length);
}

static void add_term(Terms *terms, TermKind kind, uint64_t hash) {
    g_array_append_val(terms->by_kind[kind], hash);
}

// Adds two abbreviations of `word`: its prefix, and its first letter plus the following consonants.
static void add_abbreviations(Terms *terms, const TermToken *word) {
    TermToken consonants = {.text = {word->text[0]}, .length = 1};
    for (size_t i = 1; i < word->length && consonants.length < ABBREVIATION_LENGTH; i++) {
        if (!is_vowel(word->text[i]) && word->text[i] != 'y' &&
            word->text[i] != word->text[i - 1]) {
            consonants.text[consonants.length++] = word->text[i];
        }
    }
    uint64_t prefix_hash = XXH3_64bits(word->text, MIN(word->length, ABBREVIATION_LENGTH));
    add_term(terms, TERMS_ABBREVIATIONS, prefix_hash);
    uint64_t consonant_hash = hash_token(&consonants);
    if (consonants.length > 1 && consonant_hash != prefix_hash) {
        add_term(terms, TERMS_ABBREVIATIONS, consonant_hash);
    }
}

static uint64_t hash_without_suffix(TermToken *identifier) {
    const char *suffix = strrchr(identifier->text, '_');
    for (size_t i = 0; suffix && i < G_N_ELEMENTS(identifier_suffixes); i++) {
        if (suffix[1] == identifier_suffixes[i][1] &&
            strip_suffix(identifier, identifier_suffixes[i], 2)) {
            break;
        }
    }
    return hash_token(identifier);
}

uint64_t terms_hash_identifier(Word *word) {
    TermToken token;
    lowercase_word(&token, *word);
    uint64_t hash = hash_without_suffix(&token);
    word->length = token.length;
    return hash;
}

Terms terms_new(void) {
    Terms terms;
    for (TermKind kind = 0; kind < TERM_KIND_COUNT; kind++) {
        terms.by_kind[kind] = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    }
    return terms;
}

void terms_clear(Terms *terms) {
    for (TermKind kind = 0; kind < TERM_KIND_COUNT; kind++) {
        g_array_unref(terms->by_kind[kind]);
    }
}

void terms_extract(Terms *terms, const char *text) {
    for (TermKind kind = 0; kind < TERM_KIND_COUNT; kind++) {
        terms->by_kind[kind]->len = 0;
    }
    Word word;
    TermToken token;
    uint64_t previous = 0;
    for (const char *cursor = text; word_scan_next(&word, &cursor, WORDS_SPLIT);) {
        if (stem_word(&token, word)) {
            uint64_t hash = hash_token(&token);
            add_term(terms, TERMS_STEMS, hash);
            add_abbreviations(terms, &token);
            if (previous) {
                add_term(terms, TERMS_BIGRAMS,
                         previous + hash); // commutative, so word order is ignored
            }
            previous = hash;
        }
    }
    for (const char *cursor = text; word_scan_next(&word, &cursor, WORDS_WHOLE);) {
        if (lowercase_content_word(&token, word)) {
            add_term(terms, TERMS_IDENTIFIERS, hash_without_suffix(&token));
        }
    }
}
