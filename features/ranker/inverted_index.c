#include "features/ranker/inverted_index.h"

#include "base/parallel.h"
#include "features/text/bm25.h"

typedef struct {
    IndexedFile *file;
    DiskCache *cache;
    const Block *blocks;
    uint32_t count;
} SegmentJob;

uint32_t inverted_index_count_documents(const InvertedIndex *index, Field field) {
    if (field == FIELD_LINE) {
        return index->line_count;
    }
    return field >= FIELD_FILE ? index->file_count : index->design->block_count;
}

static void load_segment(const void *jobs, Chunk chunk) {
    const SegmentJob *job = (const SegmentJob *)jobs + chunk.index;
    DiskCache *cache = job->cache;
    CacheKey key = cache ? segment_compute_key(job->blocks, job->count) : (CacheKey){0};
    job->file->bytes = disk_cache_get(cache, key);
    if (!job->file->bytes) {
        job->file->bytes = segment_build(job->blocks, job->count);
        disk_cache_put(cache, key, job->file->bytes);
    }
    job->file->segment = segment_make_view(job->file->bytes);
}

static void load_segments(InvertedIndex *index, DiskCache *cache) {
    const Design *design = index->design;
    for (uint32_t i = 0; i < design->block_count; i++) {
        const Block *block = &design->blocks[i];
        index->file_count += i == 0 || !g_str_equal(block->file, block[-1].file);
        index->file_indices[i] = index->file_count - 1;
    }
    index->indexed_files = g_new0(IndexedFile, index->file_count);
    g_autofree SegmentJob *jobs = g_new0(SegmentJob, index->file_count);
    for (uint32_t i = 0; i < design->block_count; i++) {
        SegmentJob *job = &jobs[index->file_indices[i]];
        if (job->count++ == 0) {
            job->file = &index->indexed_files[index->file_indices[i]];
            job->file->first_block = i;
            job->blocks = &design->blocks[i];
            job->cache = cache;
        }
    }
    parallel_for(index->file_count, 1, load_segment, jobs);
}

static float *get_block_stat(InvertedIndex *index, BlockStat stat, uint32_t block) {
    return &index->block_stats[(size_t)stat * index->design->block_count + block];
}

static void add_block_stats(InvertedIndex *index, const IndexedFile *file) {
    for (uint32_t i = 0, block = file->first_block; i < file->segment.block_count; i++, block++) {
        const BlockStats *stats = &file->segment.block_stats[i];
        for (BlockStat stat = 0; stat < G_N_ELEMENTS(stats->values); stat++) {
            *get_block_stat(index, stat, block) = stats->values[stat];
        }
        index->has_case[block] = stats->has_case;
        index->line_count += (uint32_t)stats->values[BLOCK_STAT_LINES];
        index->first_lines[block + 1] = index->line_count;
    }
}

static void add_document_lengths(InvertedIndex *index, const Segment *segment) {
    for (Field field = 0; field < FIELD_COUNT; field++) {
        uint32_t count = segment_count_documents(segment, field);
        for (TermKind kind = 0; kind < TERM_KIND_COUNT; kind++) {
            for (uint32_t i = 0; segment->lengths[field][kind] && i < count; i++) {
                index->total_lengths[field][kind] += segment->lengths[field][kind][i];
            }
        }
    }
}

InvertedIndex *inverted_index_new_cached(const Design *design, DiskCache *cache) {
    size_t count = design->block_count;
    InvertedIndex *index = g_new(InvertedIndex, 1);
    *index = (InvertedIndex){.design = design,
                             .file_indices = g_new(uint32_t, count),
                             .first_lines = g_new0(uint32_t, count + 1),
                             .block_stats = g_new0(float, count *BLOCK_STAT_COUNT),
                             .has_case = g_new(bool, count)};
    load_segments(index, cache);
    for (uint32_t i = 0; i < index->file_count; i++) {
        add_block_stats(index, &index->indexed_files[i]);
        add_document_lengths(index, &index->indexed_files[i].segment);
    }
    for (uint32_t i = 0; i < design->edge_count; i++) {
        *get_block_stat(index, BLOCK_STAT_READERS, design->edges[i].from) += 1;
        *get_block_stat(index, BLOCK_STAT_DRIVERS, design->edges[i].to) += 1;
    }
    return index;
}

InvertedIndex *inverted_index_new(const Design *design) {
    return inverted_index_new_cached(design, NULL);
}

void inverted_index_free(InvertedIndex *index) {
    for (uint32_t i = 0; i < index->file_count; i++) {
        g_bytes_unref(index->indexed_files[i].bytes);
    }
    g_free(index->indexed_files);
    g_free(index->file_indices);
    g_free(index->first_lines);
    g_free(index->block_stats);
    g_free(index->has_case);
    g_free(index);
}

double inverted_index_compute_idf(const InvertedIndex *index, Field field, TermKind kind,
                                  uint64_t hash) {
    uint32_t document_frequency = 0;
    for (uint32_t file = 0; file < index->file_count; file++) {
        uint32_t count = 0;
        const Posting *postings = inverted_index_find_postings(&count, index, file, kind, hash);
        for (uint32_t i = 0; i < count; i++) {
            document_frequency += postings[i].field == field;
        }
    }
    return document_frequency
               ? bm25_compute_idf(inverted_index_count_documents(index, field), document_frequency)
               : 0;
}

// Relies on a term's postings being sorted by block.
uint32_t inverted_index_count_blocks(uint32_t *counts_by_file, const InvertedIndex *index,
                                     uint64_t stem) {
    uint32_t total = 0;
    for (uint32_t file = 0; file < index->file_count; file++) {
        uint32_t count = 0;
        uint32_t block_count = 0;
        const Posting *posting =
            inverted_index_find_postings(&count, index, file, TERMS_STEMS, stem);
        for (uint32_t previous_document = UINT32_MAX; count > 0; count--, posting++) {
            if (posting->field == FIELD_CODE || posting->field == FIELD_COMMENTS) {
                block_count += posting->document != previous_document;
                previous_document = posting->document;
            }
        }
        if (counts_by_file) {
            counts_by_file[file] = block_count;
        }
        total += block_count;
    }
    return total;
}
