// Serialized layout: SiteFileSizes, then the arrays in the order of SiteFile's members.
#include "features/sites/site_file.h"

#include "rtl/design/item_keywords.h"

enum { MAX_COMMENT_BYTES = 400, MAX_ABBREVIATED_WORDS = 24, MAX_ABBREVIATED_NAMES = 2 };
enum { MAX_ACRONYM_LENGTH = 5, MIN_NUMBER_LENGTH = 3 };
static constexpr float MIN_ABBREVIATION_SCORE = 0.3f;

typedef struct {
    GArray *names, *stems, *item_terms, *mentions, *name_stems, *comment_stems, *abbreviations;
    GHashTable *name_indices, *stem_indices;   // from a hash to 1 + an index
    GArray *name_last_items, *stem_last_items; // 1 + the last item that counted each
    GString *scratch;
} Builder;

FileStem file_stem_from_token(const StemmedToken *token) {
    FileStem stem = {.hash = token->stem_hash,
                     .length = MIN(token->surface.length, MAX_STEM_TEXT),
                     .stem_length = MIN(token->stem.length, MAX_STEM_TEXT)};
    memcpy(stem.text, token->surface.text, stem.length);
    return stem;
}

static StemmedToken make_token(const FileStem *stem) {
    StemmedToken token = {.surface.length = stem->length, .stem.length = stem->stem_length};
    memcpy(token.surface.text, stem->text, MAX_STEM_TEXT);
    memcpy(token.stem.text, stem->text, MAX_STEM_TEXT);
    return token;
}

float file_stem_score_abbreviation(const FileStem *word, const FileStem *stem) {
    if (word->text[0] != stem->text[0] || word->hash == stem->hash) {
        return 0;
    }
    StemmedToken tokens[] = {make_token(word), make_token(stem)};
    return terms_score_abbreviation(&tokens[0], &tokens[1]);
}

// Appends the indices of the stems of the `length` bytes at `text` to `indices`.
static void add_stems(GArray *indices, Builder *builder, const char *text, size_t length) {
    g_string_append_len(g_string_truncate(builder->scratch, 0), text, (gssize)length);
    StemmedToken token;
    Word word;
    for (const char *cursor = builder->scratch->str; word_scan_next(&word, &cursor, WORDS_SPLIT);) {
        if (!terms_stem_token(&token, word)) {
            continue;
        }
        void *key = GSIZE_TO_POINTER(token.stem_hash);
        uint32_t index = GPOINTER_TO_UINT(g_hash_table_lookup(builder->stem_indices, key)) - 1;
        if (index == UINT32_MAX) {
            FileStem stem = file_stem_from_token(&token);
            index = g_array_append_val(builder->stems, stem)->len - 1;
            g_array_set_size(builder->stem_last_items, index + 1);
            g_hash_table_insert(builder->stem_indices, key, GUINT_TO_POINTER(index + 1));
        }
        g_array_append_val(indices, index);
    }
}

static uint32_t intern_name(Builder *builder, TextToken token) {
    Word word = {.start = token.start, .length = token.end - token.start};
    FileName name = {terms_hash_identifier(&word), builder->name_stems->len, 0};
    void *key = GSIZE_TO_POINTER(name.hash);
    uint32_t index = GPOINTER_TO_UINT(g_hash_table_lookup(builder->name_indices, key)) - 1;
    if (index == UINT32_MAX) {
        index = g_array_append_val(builder->names, name)->len - 1;
        g_array_set_size(builder->name_last_items, index + 1);
        g_hash_table_insert(builder->name_indices, key, GUINT_TO_POINTER(index + 1));
        add_stems(builder->name_stems, builder, word.start, word.length);
    }
    return index;
}

static uint32_t get_name_stem_end(const Builder *builder, uint32_t name) {
    return name + 1 < builder->names->len
               ? g_array_index(builder->names, FileName, name + 1).first_stem
               : builder->name_stems->len;
}

static void count_stems(Builder *builder, const GArray *indices, uint32_t first, uint32_t end) {
    for (uint32_t i = first; i < end; i++) {
        uint32_t stem = g_array_index(indices, uint32_t, i);
        uint32_t *last_item = &g_array_index(builder->stem_last_items, uint32_t, stem);
        g_array_index(builder->stems, FileStem, stem).item_count +=
            *last_item != builder->item_terms->len + 1;
        *last_item = builder->item_terms->len + 1;
    }
}

// An item has one mention of each of its names.
static void add_mention(Builder *builder, TextToken token, bool is_defined, bool is_read) {
    uint32_t index = intern_name(builder, token);
    uint32_t *last_item = &g_array_index(builder->name_last_items, uint32_t, index);
    if (*last_item != builder->item_terms->len + 1) {
        *last_item = builder->item_terms->len + 1;
        FileName *name = &g_array_index(builder->names, FileName, index);
        name->item_count++;
        count_stems(builder, builder->name_stems, name->first_stem,
                    get_name_stem_end(builder, index));
        g_array_append_vals(builder->mentions, &(Mention){index, is_defined, is_read}, 1);
    }
}

static void add_comment(Builder *builder, ItemTerms *terms, const char *start, const char *end) {
    while (start < end && !g_ascii_isalpha(*start) && (uint8_t)*start < 0x80) {
        start++;
    }
    if (start < end) {
        start = MAX(start, end - MIN(end - start, MAX_COMMENT_BYTES));
        add_stems(builder->comment_stems, builder, start, end - start);
        terms->shape[SHAPE_TODOS] |=
            strstr(builder->scratch->str, "TODO") || strstr(builder->scratch->str, "FIXME");
    }
}

static void count_shape(ItemTerms *terms, char first) {
    static const char *const characters[SHAPE_COUNT] = {
        [SHAPE_LOGIC_OPERATORS] = "&|^~!", [SHAPE_CHOICES] = "?", [SHAPE_ARITHMETIC] = "+-*/",
        [SHAPE_NUMBERS] = "'0123456789",   [SHAPE_SELECTS] = "[", [SHAPE_MACROS] = "`"};
    for (ItemShape shape = 0; shape < SHAPE_TODOS; shape++) {
        bool matches =
            shape == SHAPE_TOKENS || (!g_ascii_isalpha(first) && strchr(characters[shape], first));
        terms->shape[shape] += matches && terms->shape[shape] < UINT8_MAX;
    }
}

// Whether the names before an `=` in an item of this kind are the ones that it defines.
static bool defines_names(ItemKind kind) {
    return (kind >= ITEM_MODULE && kind <= ITEM_NONBLOCKING && kind != ITEM_DIRECTIVE) ||
           kind == ITEM_FUNCTION || kind == ITEM_END || kind == ITEM_IF || kind == ITEM_ELSE ||
           kind == ITEM_CASE_ITEM;
}

static void add_code(Builder *builder, ItemTerms *terms, const Item *item, const char *text) {
    const char *end = text + item->end;
    TextToken previous = {"", ""};
    bool is_continuation =
        item->flags & ITEM_IS_FRAGMENT && builder->item_terms->len > 0 &&
        item[-1].flags & ITEM_IS_FRAGMENT &&
        (item->parent == builder->item_terms->len - 1 || item->parent == item[-1].parent);
    bool is_target = defines_names(item->kind) && !is_continuation;
    int depth = 0;
    for (TextToken token = text_read_token(text + item->start, end), next; token.start < end;
         previous = token, token = next) {
        next = text_read_token(token.end, end);
        char first = *token.start;
        count_shape(terms, first);
        add_comment(builder, terms, first == '"' ? token.start : token.end, next.start);
        depth += (first == '(' || first == '[') - (first == ')' || first == ']');
        is_target &= first != '=' || depth > 0;
        TextToken name = {token.start + (first == '`'), token.end};
        if (g_ascii_isdigit(first) && token.end - token.start >= MIN_NUMBER_LENGTH) {
            add_mention(builder, token, false, true);
        } else if (token_is_identifier(name) && *previous.start != '\'' &&
                   !keyword_find(token).action) {
            bool is_type_or_label = token_is_identifier(next) || text_token_equals(next, ":");
            bool is_defined = item->kind == ITEM_DEFINE
                                  ? text_token_equals(previous, "`define")
                                  : is_target && depth <= 0 && !is_type_or_label;
            add_mention(builder, name, is_defined || item->kind == ITEM_CONNECTION, !is_defined);
        }
    }
}

// Returns how many of the `words` [count] have initials that spell `acronym`: all its letters, or
// 0.
static uint32_t match_acronym(const FileStem *stems, const uint32_t *words, uint32_t count,
                              const FileStem *acronym) {
    if (acronym->length < 3 || acronym->length > MIN(count, MAX_ACRONYM_LENGTH)) {
        return 0;
    }
    for (uint32_t i = 0; i < acronym->length; i++) {
        if (stems[words[i]].text[0] != acronym->text[i]) {
            return 0;
        }
    }
    return acronym->length;
}

static void add_abbreviations(Builder *builder, const ItemTerms *terms, uint32_t abbreviation) {
    const FileStem *stems = (const FileStem *)builder->stems->data;
    const uint32_t *words =
        &g_array_index(builder->comment_stems, uint32_t, terms->first_comment_stem);
    uint32_t count =
        MIN(builder->comment_stems->len - terms->first_comment_stem, MAX_ABBREVIATED_WORDS);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t word_count = match_acronym(stems, words + i, count - i, &stems[abbreviation]);
        if (word_count == 0 && stems[abbreviation].length < stems[words[i]].length) {
            word_count = file_stem_score_abbreviation(&stems[words[i]], &stems[abbreviation]) >=
                         MIN_ABBREVIATION_SCORE;
        }
        for (uint32_t j = 0; j < word_count; j++) {
            g_array_append_vals(builder->abbreviations, &(Abbreviation){words[i + j], abbreviation},
                                1);
        }
    }
}

static void add_item(Builder *builder, const Item *item, const char *text, uint32_t comment_start) {
    ItemTerms terms = {builder->mentions->len, builder->comment_stems->len, {0}};
    add_comment(builder, &terms, text + comment_start, text + item->start);
    add_code(builder, &terms, item, text);
    count_stems(builder, builder->comment_stems, terms.first_comment_stem,
                builder->comment_stems->len);
    bool has_comment = builder->comment_stems->len > terms.first_comment_stem;
    uint32_t end = MIN(builder->mentions->len, terms.first_mention + MAX_ABBREVIATED_NAMES);
    for (uint32_t i = terms.first_mention; has_comment && i < end; i++) {
        uint32_t name = g_array_index(builder->mentions, Mention, i).name;
        for (uint32_t j = g_array_index(builder->names, FileName, name).first_stem;
             j < get_name_stem_end(builder, name); j++) {
            add_abbreviations(builder, &terms, g_array_index(builder->name_stems, uint32_t, j));
        }
    }
    g_array_append_val(builder->item_terms, terms);
}

#define ARRAY_OF(Type) g_array_new(FALSE, TRUE, sizeof(Type))

GBytes *site_file_build(const char *text, size_t size) {
    GArray *items = items_cut(text, size);
    g_autoptr(GHashTable) name_indices = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) stem_indices = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) name_last_items = ARRAY_OF(uint32_t);
    g_autoptr(GArray) stem_last_items = ARRAY_OF(uint32_t);
    g_autoptr(GString) scratch = g_string_new(NULL);
    Builder builder = {ARRAY_OF(FileName),     ARRAY_OF(FileStem), ARRAY_OF(ItemTerms),
                       ARRAY_OF(Mention),      ARRAY_OF(uint32_t), ARRAY_OF(uint32_t),
                       ARRAY_OF(Abbreviation), name_indices,       stem_indices,
                       name_last_items,        stem_last_items,    scratch};
    for (guint i = 0; i < items->len; i++) {
        const Item *item = &g_array_index(items, Item, i);
        add_item(&builder, item, text, i ? item[-1].end : item->start);
    }
    SiteFileSizes sizes = {items->len,
                           builder.names->len,
                           builder.stems->len,
                           builder.mentions->len,
                           builder.name_stems->len,
                           builder.comment_stems->len,
                           builder.abbreviations->len,
                           size};
    g_array_append_vals(builder.names, &(FileName){.first_stem = sizes.name_stem_count}, 1);
    g_array_append_vals(builder.item_terms,
                        &(ItemTerms){sizes.mention_count, sizes.comment_stem_count, {0}}, 1);
    GArray *arrays[] = {builder.names,         builder.stems,        items,
                        builder.item_terms,    builder.mentions,     builder.name_stems,
                        builder.comment_stems, builder.abbreviations};
    GString *bytes = g_string_append_len(g_string_new(NULL), (const char *)&sizes, sizeof sizes);
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++) {
        g_string_append_len(bytes, arrays[i]->data,
                            (gssize)arrays[i]->len * g_array_get_element_size(arrays[i]));
        g_array_unref(arrays[i]);
    }
    size_t byte_count = g_string_append_len(bytes, text, (gssize)size)->len + 1;
    return g_bytes_new_take(g_realloc(g_string_free_and_steal(bytes), byte_count), byte_count);
}

SiteFile site_file_make_view(GBytes *bytes) {
    const SiteFileSizes *sizes = g_bytes_get_data(bytes, NULL);
    SiteFile file = {*sizes, .names = (const FileName *)(sizes + 1)};
    file.stems = (const FileStem *)(file.names + sizes->name_count + 1);
    file.items = (const Item *)(file.stems + sizes->stem_count);
    file.item_terms = (const ItemTerms *)(file.items + sizes->item_count);
    file.mentions = (const Mention *)(file.item_terms + sizes->item_count + 1);
    file.name_stems = (const uint32_t *)(file.mentions + sizes->mention_count);
    file.comment_stems = file.name_stems + sizes->name_stem_count;
    file.abbreviations = (const Abbreviation *)(file.comment_stems + sizes->comment_stem_count);
    file.text = (const char *)(file.abbreviations + sizes->abbreviation_count);
    return file;
}
