// One file's segment of the inverted index. It depends on no other file and is a contiguous,
// pointer-free buffer, so it can be stored in a DiskCache.
#pragma once

#include "features/ranker/fields.h"
#include "features/ranker/terms.h"
#include "rtl/design/design.h"

typedef struct {
    uint32_t document; // index within the file
    uint32_t field : 4, frequency : 28;
} Posting;

typedef struct {
    float values[BLOCK_STAT_DRIVERS];
    bool has_case;
} BlockStats;

typedef struct {
    uint64_t key;
    uint32_t first, count; // range in `postings`; count is 0 in an empty slot
} TermSlot;

// A non-owning view of a serialized segment.
typedef struct {
    uint32_t block_count, line_count, slot_count;
    const TermSlot *slots; // open-addressing hash table
    const Posting *postings;
    const BlockStats *block_stats;
    const uint32_t *lengths[FIELD_COUNT][TERM_KIND_COUNT]; // document lengths; NULL where the field
                                                           // does not index the term kind
} Segment;

bool field_has_term_kind(Field field, TermKind kind);

// Returns the name of the block's file without directory or extension. The caller frees it.
char *segment_get_file_stem(const Block *block);

// `blocks` [count] must be all the blocks of one file, with their texts.
CacheKey segment_compute_key(const Block *blocks, uint32_t count);
GBytes *segment_build(const Block *blocks, uint32_t count);
Segment segment_make_view(GBytes *bytes);

uint32_t segment_count_documents(const Segment *segment, Field field);
// Starts loading what segment_find_postings reads first.
void segment_prefetch_term(const Segment *segment, TermKind kind, uint64_t hash);
// Returns the postings of the term `hash` in all fields, and sets `count`.
const Posting *segment_find_postings(uint32_t *count, const Segment *segment, TermKind kind,
                                     uint64_t hash);
