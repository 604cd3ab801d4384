// A design's per-field inverted index and per-block statistics, for matching requests against.
#pragma once

#include "base/cache/disk_cache.h"
#include "features/ranker/segment.h"

typedef struct {
    Segment segment;
    GBytes *bytes; // backing storage of `segment`
    uint32_t first_block;
} IndexedFile;

typedef struct {
    const Design *design; // borrowed
    uint32_t file_count, line_count;
    uint32_t *file_indices; // [block_count]: the index of each block's file
    uint32_t *first_lines;  // [block_count + 1]: each block's first document in FIELD_LINE
    float *block_stats;     // [BLOCK_STAT_COUNT, block_count]
    bool *has_case;         // [block_count]
    IndexedFile *indexed_files;
    double total_lengths[FIELD_COUNT][TERM_KIND_COUNT];
} InvertedIndex;

// `design` must have its texts and its DTG. Files are indexed on all cores.
InvertedIndex *inverted_index_new(const Design *design);
// Like inverted_index_new, but indexes only the files that are missing from `cache`.
// The namespace of `cache` must be the build ID.
InvertedIndex *inverted_index_new_cached(const Design *design, DiskCache *cache);
void inverted_index_free(InvertedIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(InvertedIndex, inverted_index_free)

uint32_t inverted_index_count_documents(const InvertedIndex *index, Field field);

// Returns the inverse document frequency of the term `hash` in `field`, or 0 if no document
// contains it.
double inverted_index_compute_idf(const InvertedIndex *index, Field field, TermKind kind,
                                  uint64_t hash);

// Returns the number of blocks whose code or comments contain `stem`. Fills `counts_by_file`
// [file_count] unless it is NULL.
uint32_t inverted_index_count_blocks(uint32_t *counts_by_file, const InvertedIndex *index,
                                     uint64_t stem);

// Returns the postings of a term in one file, and sets `count`. Call it on the files in order: each
// lookup would be a cache miss, so it prefetches that of a later file.
static inline const Posting *inverted_index_find_postings(uint32_t *count,
                                                          const InvertedIndex *index, uint32_t file,
                                                          TermKind kind, uint64_t hash) {
    constexpr uint32_t prefetch_distance = 16;
    if (file + prefetch_distance < index->file_count) {
        segment_prefetch_term(&index->indexed_files[file + prefetch_distance].segment, kind, hash);
    }
    return segment_find_postings(count, &index->indexed_files[file].segment, kind, hash);
}
