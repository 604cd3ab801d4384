// Serialized layout: SegmentHeader, term slots, postings, block statistics, document lengths.
#include "features/ranker/segment.h"

#include "features/ranker/block_fields.h"

#include <string.h>

enum {
    STEMS = 1 << TERMS_STEMS,
    BIGRAMS = 1 << TERMS_BIGRAMS,
    ABBREVIATIONS = 1 << TERMS_ABBREVIATIONS,
    IDENTIFIERS = 1 << TERMS_IDENTIFIERS
};

static const unsigned field_term_kinds[FIELD_COUNT] = {
    [FIELD_CODE] = STEMS | BIGRAMS | ABBREVIATIONS | IDENTIFIERS,
    [FIELD_DEFINED] = STEMS | BIGRAMS | ABBREVIATIONS | IDENTIFIERS,
    [FIELD_COMMENTS] = STEMS | BIGRAMS,
    [FIELD_LINE] = STEMS,
    [FIELD_FILE] = STEMS | BIGRAMS | IDENTIFIERS,
    [FIELD_FILE_DEFINED] = STEMS | IDENTIFIERS,
    [FIELD_FILE_NAME] = STEMS | ABBREVIATIONS | IDENTIFIERS,
};
static_assert(FIELD_COUNT <= 16, "Posting.field has 4 bits");

typedef struct {
    uint32_t block_count, line_count, slot_count, posting_count;
} SegmentHeader;

typedef struct {
    uint64_t key;
    uint32_t count; // posting count; reused as the write offset during serialization
    uint32_t last_posting[FIELD_COUNT]; // 1 + the index of the term's last posting in each field
} Term;

typedef struct {
    Posting posting;
    uint32_t term;
} Occurrence;

typedef struct {
    Segment counts;
    GArray *terms, *occurrences;
    uint32_t *table; // open addressing, load factor at most 0.5; each entry is 1 + a term index
    uint32_t table_size;
    BlockStats *block_stats;
    uint32_t *lengths[FIELD_COUNT][TERM_KIND_COUNT];
    Terms current_terms;
    BlockFields fields;
} SegmentBuilder;

bool field_has_term_kind(Field field, TermKind kind) {
    return field_term_kinds[field] >> kind & 1U;
}

uint32_t segment_count_documents(const Segment *segment, Field field) {
    if (field == FIELD_LINE) {
        return segment->line_count;
    }
    return field >= FIELD_FILE ? 1 : segment->block_count;
}

static uint64_t make_term_key(TermKind kind, uint64_t hash) {
    return (hash + kind) * 0x9e3779b97f4a7c15U;
}

static uint32_t get_home_slot(uint64_t key, uint32_t size) {
    return (key >> 32) * size >> 32;
}

static uint32_t get_next_slot(uint32_t slot, uint32_t size) {
    return slot + 1 == size ? 0 : slot + 1;
}

// Returns the slot that holds `key`, or the empty slot where it would be inserted.
static uint32_t find_slot(const TermSlot *slots, uint32_t size, uint64_t key) {
    uint32_t slot = get_home_slot(key, size);
    while (slots[slot].count && slots[slot].key != key) {
        slot = get_next_slot(slot, size);
    }
    return slot;
}

void segment_prefetch_term(const Segment *segment, TermKind kind, uint64_t hash) {
    uint32_t slot = get_home_slot(make_term_key(kind, hash), segment->slot_count);
    __builtin_prefetch(segment->slots + slot);
}

const Posting *segment_find_postings(uint32_t *count, const Segment *segment, TermKind kind,
                                     uint64_t hash) {
    TermSlot slot =
        segment->slots[find_slot(segment->slots, segment->slot_count, make_term_key(kind, hash))];
    *count = slot.count;
    return segment->postings + slot.first;
}

static Term *get_term(const SegmentBuilder *builder, uint32_t index) {
    return &g_array_index(builder->terms, Term, index);
}

static uint32_t *find_table_entry(const SegmentBuilder *builder, uint64_t key) {
    uint32_t slot = get_home_slot(key, builder->table_size);
    while (builder->table[slot] && get_term(builder, builder->table[slot] - 1)->key != key) {
        slot = get_next_slot(slot, builder->table_size);
    }
    return &builder->table[slot];
}

static uint32_t intern_term(SegmentBuilder *builder, uint64_t key) {
    if (2 * builder->terms->len >= builder->table_size) {
        g_free(builder->table);
        builder->table_size = MAX(1024, 4 * builder->table_size);
        builder->table = g_new0(uint32_t, builder->table_size);
        for (uint32_t i = 0; i < builder->terms->len; i++) {
            *find_table_entry(builder, get_term(builder, i)->key) = i + 1;
        }
    }
    uint32_t *entry = find_table_entry(builder, key);
    if (!*entry) {
        *entry = g_array_append_vals(builder->terms, &(Term){.key = key}, 1)->len;
    }
    return *entry - 1;
}

// Within a field, calls must be in nondecreasing order of `document`.
static void add_posting(SegmentBuilder *builder, uint32_t index, Field field, uint32_t document) {
    Term *term = get_term(builder, index);
    Occurrence *occurrences = (Occurrence *)builder->occurrences->data;
    if (term->last_posting[field] &&
        occurrences[term->last_posting[field] - 1].posting.document == document) {
        occurrences[term->last_posting[field] - 1].posting.frequency++;
        return;
    }
    Occurrence occurrence = {{document, field, 1}, index};
    term->last_posting[field] = g_array_append_val(builder->occurrences, occurrence)->len;
    term->count++;
}

// Adds `builder->current_terms` to document `documents[field]` of each field in the bit mask
// `field_mask`.
static void add_terms(SegmentBuilder *builder, unsigned field_mask, const uint32_t *documents) {
    for (TermKind kind = 0; kind < TERM_KIND_COUNT; kind++) {
        const GArray *hashes = builder->current_terms.by_kind[kind];
        Field fields[FIELD_COUNT];
        int field_count = 0;
        for (Field field = 0; field < FIELD_COUNT; field++) {
            if (field_mask >> field & 1U && field_has_term_kind(field, kind)) {
                fields[field_count++] = field;
                builder->lengths[field][kind][documents[field]] += hashes->len;
            }
        }
        for (guint i = 0; field_count > 0 && i < hashes->len; i++) {
            uint32_t term =
                intern_term(builder, make_term_key(kind, g_array_index(hashes, uint64_t, i)));
            for (int j = 0; j < field_count; j++) {
                add_posting(builder, term, fields[j], documents[fields[j]]);
            }
        }
    }
}

static void add_file_name(SegmentBuilder *builder, const char *name) {
    terms_extract(&builder->current_terms, name);
    add_terms(builder, 1U << FIELD_FILE_NAME, (uint32_t[FIELD_COUNT]){0});
}

static void add_block(SegmentBuilder *builder, const Block *source, uint32_t block,
                      uint32_t *line) {
    BlockFields *fields = &builder->fields;
    Terms *terms = &builder->current_terms;
    float *stats = builder->block_stats[block].values;
    block_fields_parse(fields, source);
    uint32_t documents[FIELD_COUNT] = {
        [FIELD_CODE] = block, [FIELD_DEFINED] = block, [FIELD_COMMENTS] = block};
    for (char *rest = fields->code->str; rest; ++*line) {
        documents[FIELD_LINE] = *line;
        terms_extract(terms, strsep(&rest, "\n"));
        add_terms(builder, 1U << FIELD_CODE | 1U << FIELD_LINE | 1U << FIELD_FILE, documents);
        stats[BLOCK_STAT_LINES] += 1;
        stats[BLOCK_STAT_WORDS] += (float)terms->by_kind[TERMS_IDENTIFIERS]->len;
    }
    for (char *rest = fields->defined_names->str; rest;) {
        terms_extract(terms, strsep(&rest, "\n"));
        add_terms(builder, 1U << FIELD_DEFINED | 1U << FIELD_FILE_DEFINED, documents);
    }
    terms_extract(terms, fields->comments->str);
    add_terms(builder, 1U << FIELD_COMMENTS | 1U << FIELD_FILE, documents);
    stats[BLOCK_STAT_COMMENT_WORDS] = (float)terms->by_kind[TERMS_STEMS]->len;
    stats[BLOCK_STAT_BRANCHES] = (float)fields->branch_count;
    stats[BLOCK_STAT_ASSIGNMENTS] = (float)fields->assignment_count;
    builder->block_stats[block].has_case = fields->has_case;
}

char *segment_get_file_stem(const Block *block) {
    char *name = g_path_get_basename(block->file);
    name[strcspn(name, ".")] = '\0';
    return name;
}

static void add_blocks(SegmentBuilder *builder, const Block *blocks) {
    g_autofree char *name = segment_get_file_stem(blocks);
    add_file_name(builder, name);
    for (uint32_t i = 0, line = 0; i < builder->counts.block_count; i++) {
        if (i == 0 || !g_str_equal(blocks[i].module, blocks[i - 1].module)) {
            add_file_name(builder, blocks[i].module);
        }
        add_block(builder, &blocks[i], i, &line);
    }
}

CacheKey segment_compute_key(const Block *blocks, uint32_t count) {
    g_autofree char *name = segment_get_file_stem(blocks);
    g_autoptr(GString) content = g_string_new(name);
    for (uint32_t i = 0; i < count; i++) {
        const char *strings[] = {block_kind_names[blocks[i].kind], blocks[i].module, blocks[i].text,
                                 blocks[i].comment};
        for (size_t j = 0; j < G_N_ELEMENTS(strings); j++) {
            g_string_append(g_string_append_c(content, '\0'), strings[j]);
        }
    }
    return cache_key_combine(cache_key_from_string("segment"),
                             cache_key_from_bytes(content->str, content->len));
}

// Groups the postings by term with a counting sort, and writes the slots, which must be zeroed, and
// then the postings. Returns their end.
static void *write_terms(TermSlot *slots, SegmentBuilder *builder, SegmentHeader header) {
    Posting *postings = (Posting *)(slots + header.slot_count);
    for (uint32_t i = 0, first = 0; i < builder->terms->len; i++) {
        Term *term = get_term(builder, i);
        TermSlot slot = {term->key, first, term->count};
        slots[find_slot(slots, header.slot_count, term->key)] = slot;
        term->count = first;
        first += slot.count;
    }
    for (uint32_t i = 0; i < header.posting_count; i++) {
        Occurrence occurrence = g_array_index(builder->occurrences, Occurrence, i);
        postings[get_term(builder, occurrence.term)->count++] = occurrence.posting;
    }
    return postings + header.posting_count;
}

static uint32_t count_lines(const Block *blocks, uint32_t count) {
    uint32_t line_count = count;
    for (uint32_t i = 0; i < count; i++) {
        for (const char *text = blocks[i].text; (text = strchr(text, '\n')); text++) {
            line_count++;
        }
    }
    return line_count;
}

// Points `lengths` into `storage` unless that is NULL. Returns the number of elements required.
static size_t lay_out_lengths(uint32_t *lengths[][TERM_KIND_COUNT], uint32_t *storage,
                              const Segment *counts) {
    size_t total = 0;
    for (Field field = 0; field < FIELD_COUNT; field++) {
        for (TermKind kind = 0; kind < TERM_KIND_COUNT; kind++) {
            lengths[field][kind] =
                storage && field_has_term_kind(field, kind) ? storage + total : NULL;
            total += field_has_term_kind(field, kind) ? segment_count_documents(counts, field) : 0;
        }
    }
    return total;
}

GBytes *segment_build(const Block *blocks, uint32_t count) {
    g_autoptr(GArray) terms = g_array_new(FALSE, FALSE, sizeof(Term));
    g_autoptr(GArray) occurrences = g_array_new(FALSE, FALSE, sizeof(Occurrence));
    g_autofree BlockStats *block_stats = g_new0(BlockStats, count);
    SegmentBuilder builder = {
        .counts = {.block_count = count, .line_count = count_lines(blocks, count)},
        .terms = terms,
        .occurrences = occurrences,
        .block_stats = block_stats,
        .current_terms = terms_new(),
        .fields = block_fields_new()};
    size_t length_count = lay_out_lengths(builder.lengths, NULL, &builder.counts);
    g_autofree uint32_t *lengths = g_new0(uint32_t, length_count);
    lay_out_lengths(builder.lengths, lengths, &builder.counts);
    add_blocks(&builder, blocks);
    terms_clear(&builder.current_terms);
    block_fields_clear(&builder.fields);
    g_free(builder.table);

    SegmentHeader header = {count, builder.counts.line_count, terms->len * 4 / 3 + 1,
                            occurrences->len};
    size_t size = sizeof header + header.slot_count * sizeof(TermSlot) +
                  header.posting_count * sizeof(Posting) + count * sizeof *block_stats +
                  length_count * sizeof *lengths;
    char *bytes = g_malloc0(size);
    void *end = write_terms(mempcpy(bytes, &header, sizeof header), &builder, header);
    end = mempcpy(end, block_stats, count * sizeof *block_stats);
    memcpy(end, lengths, length_count * sizeof *lengths);
    return g_bytes_new_take(bytes, size);
}

Segment segment_make_view(GBytes *bytes) {
    const SegmentHeader *header = g_bytes_get_data(bytes, NULL);
    Segment segment = {.block_count = header->block_count,
                       .line_count = header->line_count,
                       .slot_count = header->slot_count,
                       .slots = (const TermSlot *)(header + 1)};
    segment.postings = (const Posting *)(segment.slots + header->slot_count);
    segment.block_stats = (const BlockStats *)(segment.postings + header->posting_count);
    lay_out_lengths((uint32_t *(*)[TERM_KIND_COUNT])segment.lengths,
                    (uint32_t *)(segment.block_stats + header->block_count), &segment);
    return segment;
}
