#include "features/sites/block_fusion.h"

#include <math.h>

// The exponents of the geometric means: the block model's in a file's share and in a block's share
// of its file, and the site ranker's in a block's score.
static constexpr float FILE_WEIGHT = 0.3f;
static constexpr float BLOCK_WEIGHT = 0.3f;
static constexpr float SITE_WEIGHT = 0.4f;
static constexpr float MIN_SHARE = 1e-5f;

typedef struct {
    uint32_t file;       // or SITE_INDEX_NOT_FOUND
    uint32_t first, end; // its candidates
    float probability;   // by the block model
    float share;         // by the site ranker
} BlockShare;

typedef struct {
    float probability, share;
} FileShare;

// Returns the index of the first of `items` [count] that is not before `item`.
static uint32_t find_candidate(const ItemShares *items, uint32_t count, uint32_t item) {
    uint32_t first = 0;
    while (first < count) {
        uint32_t middle = first + (count - first) / 2;
        if (items[middle].item < item) {
            first = middle + 1;
        } else {
            count = middle;
        }
    }
    return first;
}

// An insertion counts only if it is inside the block.
static void add_block_share(BlockShare *share, const Block *block, const IndexedSource *file,
                            const ItemShares *items, uint32_t count) {
    uint32_t first =
        file->first_item + site_file_count_items_before(&file->content, block->first_line);
    uint32_t end =
        MAX(first + 1,
            file->first_item + site_file_count_items_before(&file->content, block->last_line + 1));
    share->first = find_candidate(items, count, first);
    for (share->end = share->first; share->end < count && items[share->end].item < end &&
                                    items[share->end].file == share->file;
         share->end++) {
        const ItemShares *item = &items[share->end];
        share->share += item->shares[TOUCH_EDIT] +
                        (item->item > first ? item->shares[TOUCH_INSERT_BEFORE] : 0) +
                        (item->item + 1 < end ? item->shares[TOUCH_INSERT_AFTER] : 0);
    }
}

static void compute_probabilities(BlockShare *blocks, const float *scores, uint32_t count) {
    float max_score = -INFINITY;
    float total = 0;
    for (uint32_t i = 0; i < count; i++) {
        max_score = MAX(max_score, scores[i]);
    }
    for (uint32_t i = 0; i < count; i++) {
        total += blocks[i].probability = expf(scores[i] - max_score);
    }
    for (uint32_t i = 0; i < count; i++) {
        blocks[i].probability /= total;
    }
}

static void scale_shares(ItemShares *items, uint32_t first, uint32_t end, float factor) {
    for (uint32_t i = first; i < end; i++) {
        for (Touch touch = 0; touch < TOUCH_COUNT; touch++) {
            items[i].shares[touch] *= factor;
        }
    }
}

static float compute_ratio(float probability, float share, float smoothing) {
    return (probability + smoothing) / (share + smoothing);
}

void block_fusion_apply(float *site_terms, ItemShares *items, uint32_t count,
                        const SiteIndex *index, const Design *design, const float *block_scores) {
    g_autofree BlockShare *blocks = g_new0(BlockShare, design->block_count);
    g_autofree FileShare *files = g_new0(FileShare, index->file_count);
    compute_probabilities(blocks, block_scores, design->block_count);
    float total_share = MIN_SHARE;
    for (uint32_t i = 0; i < design->block_count; i++) {
        const Block *block = &design->blocks[i];
        blocks[i].file = i > 0 && g_str_equal(block->file, block[-1].file)
                             ? blocks[i - 1].file
                             : site_index_find_file(index, block->file);
        if (blocks[i].file != SITE_INDEX_NOT_FOUND) {
            add_block_share(&blocks[i], block, &index->files[blocks[i].file], items, count);
            files[blocks[i].file].probability += blocks[i].probability;
            files[blocks[i].file].share += blocks[i].share;
            total_share += blocks[i].share;
        }
    }
    for (uint32_t i = 0, end = 0; i < design->block_count; i++) {
        BlockShare block = blocks[i];
        float ratio = compute_ratio(block.probability, block.share / total_share, MIN_SHARE);
        site_terms[i] = -SITE_WEIGHT * logf(ratio);
        if (block.end > MAX(block.first, end)) { // nested blocks do not count twice
            FileShare file = files[block.file];
            float file_ratio = compute_ratio(file.probability, file.share / total_share, MIN_SHARE);
            scale_shares(items, MAX(block.first, end), block.end,
                         powf(ratio / file_ratio, BLOCK_WEIGHT));
            end = block.end;
        }
    }
    float total = 0;
    for (uint32_t i = 0; i < count; i++) {
        FileShare file = files[items[i].file];
        scale_shares(
            items, i, i + 1,
            powf(compute_ratio(file.probability, file.share / total_share, 1e-3f), FILE_WEIGHT));
        total += item_shares_get_total(&items[i]);
    }
    scale_shares(items, 0, count, 1 / total);
}
