// Turns the items' probabilities into non-overlapping sites that together cover a change.
#pragma once

#include "features/sites/site_index.h"

// How a hunk can touch an item.
typedef enum { TOUCH_EDIT, TOUCH_INSERT_BEFORE, TOUCH_INSERT_AFTER, TOUCH_COUNT } Touch;

// The expected share of a change's hunks that touch an item in each way.
typedef struct {
    uint32_t item, file; // design-wide indices
    float shares[TOUCH_COUNT];
} ItemShares;

static inline float item_shares_get_total(const ItemShares *item) {
    return item->shares[TOUCH_EDIT] + item->shares[TOUCH_INSERT_BEFORE] +
           item->shares[TOUCH_INSERT_AFTER];
}

// A run of whole items in one file, of at most MAX_SITE_LINES lines.
typedef struct {
    uint32_t file, first_line, last_line;
    uint32_t first_item, last_item, main_item; // indices within the file
    bool is_insertion;
    uint32_t insert_after; // the line that new code would follow; 0 at the top of the file
    float score;           // the expected share of the hunks that it adds to the better sites
} Site;

// Returns an array of at most `max_count` Site, best first. `items` [count] must be ascending.
GArray *sites_select(const SiteIndex *index, const ItemShares *items, uint32_t count,
                     uint32_t max_count);
