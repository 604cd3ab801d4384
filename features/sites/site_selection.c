// Greedy maximum coverage. A span's value is its share of the hunks, less a cost per line, so that
// it ends where the next item is unlikely to change.
#include "features/sites/site_selection.h"

#include <math.h>

static constexpr float LINE_COST = 0.02f;
// The cost of each paragraph or scope that a span leaves.
static constexpr float BREAK_COST = 0.1f;
// A hunk that spans several items is found once: the items beside a selected site lose this much.
static constexpr float NEIGHBOR_DISCOUNT = 0.7f;

// The best span that starts at a candidate.
typedef struct {
    float value, share;
    uint32_t first_line, last; // `last` is a candidate's index
} Span;

typedef struct {
    const SiteIndex *index;
    ItemShares *items; // the shares that no selected site covers
    bool *is_selected;
    Span *spans;
    uint32_t count;
} Selector;

static const Item *get_item(const Selector *selector, uint32_t candidate) {
    const IndexedSource *file = &selector->index->files[selector->items[candidate].file];
    return &file->content.items[selector->items[candidate].item - file->first_item];
}

// Whether `candidate` and the one before it are consecutive items of one file.
static bool follows_previous(const Selector *selector, uint32_t candidate) {
    const ItemShares *items = selector->items;
    return candidate > 0 && candidate < selector->count &&
           items[candidate].item == items[candidate - 1].item + 1 &&
           items[candidate].file == items[candidate - 1].file;
}

// Returns the share of the insertion after the previous item, if `first_line` is next to it.
static float get_preceding_share(const Selector *selector, uint32_t first, uint32_t first_line) {
    return follows_previous(selector, first) &&
                   get_item(selector, first - 1)->last_line + 1 == first_line
               ? selector->items[first - 1].shares[TOUCH_INSERT_AFTER]
               : 0;
}

// Whether `item` leaves the paragraph or the scope of the item before it.
static bool starts_new_group(const Item *item) {
    return item->flags & ITEM_STARTS_PARAGRAPH || item->depth < item[-1].depth;
}

// A span starts at its first item's code, or at the comment above it.
static Span find_best_span(const Selector *selector, uint32_t first) {
    const Item *item = get_item(selector, first);
    Span best = {.value = -1};
    for (int has_comment = 0; has_comment <= (item->comment_line_count > 0); has_comment++) {
        uint32_t first_line = item->first_line - (has_comment ? item->comment_line_count : 0);
        float share = get_preceding_share(selector, first, first_line);
        if (item->comment_line_count > 0 && !has_comment) {
            share -= selector->items[first].shares[TOUCH_INSERT_BEFORE];
        }
        uint32_t break_count = 0;
        for (uint32_t last = first; last == first || follows_previous(selector, last); last++) {
            uint32_t line_count = get_item(selector, last)->last_line - first_line + 1;
            if (selector->is_selected[last] || line_count > MAX_SITE_LINES) {
                break;
            }
            share += item_shares_get_total(&selector->items[last]);
            break_count += last > first && starts_new_group(get_item(selector, last));
            float value = MAX(share, 0) * (1 - LINE_COST * (float)(line_count - 1)) /
                          (1 + BREAK_COST * (float)break_count);
            best = value > best.value ? (Span){value, share, first_line, last} : best;
        }
    }
    return best;
}

static Site make_site(const Selector *selector, uint32_t first, Span span) {
    uint32_t file = selector->items[first].file;
    uint32_t first_item = selector->items[first].item - selector->index->files[file].first_item;
    Site site = {file,
                 span.first_line,
                 get_item(selector, span.last)->last_line,
                 first_item,
                 first_item + span.last - first,
                 first_item,
                 .insert_after = span.first_line - 1,
                 .score = span.value};
    float best_insertion = get_preceding_share(selector, first, span.first_line);
    float insertion_share = best_insertion;
    float edit_share = 0;
    float best_edit = 0;
    uint32_t edited_item = first_item;
    for (uint32_t i = first; i <= span.last; i++) {
        const float *shares = selector->items[i].shares;
        const Item *item = get_item(selector, i);
        uint32_t lines[TOUCH_COUNT] = {
            [TOUCH_INSERT_BEFORE] =
                MAX(item->first_line - item->comment_line_count, span.first_line) - 1,
            [TOUCH_INSERT_AFTER] = item->last_line};
        for (Touch touch = TOUCH_INSERT_BEFORE; touch < TOUCH_COUNT; touch++) {
            insertion_share += shares[touch];
            if (shares[touch] > best_insertion) {
                best_insertion = shares[touch];
                site.insert_after = lines[touch];
                site.main_item = first_item + i - first;
            }
        }
        edit_share += shares[TOUCH_EDIT];
        if (shares[TOUCH_EDIT] > best_edit) {
            best_edit = shares[TOUCH_EDIT];
            edited_item = first_item + i - first;
        }
    }
    site.is_insertion = insertion_share > edit_share;
    site.main_item = site.is_insertion ? site.main_item : edited_item;
    return site;
}

static void remove_span(Selector *selector, uint32_t first, Span span) {
    if (get_preceding_share(selector, first, span.first_line) > 0) {
        selector->items[first - 1].shares[TOUCH_INSERT_AFTER] = 0;
    }
    for (uint32_t i = first; i <= span.last; i++) {
        selector->is_selected[i] = true;
        memset(selector->items[i].shares, 0, sizeof selector->items[i].shares);
    }
    uint32_t start = first - MIN(first, 2 * MAX_SITE_LINES);
    uint32_t end = MIN(span.last + 1 + MAX_SITE_LINES, selector->count);
    for (uint32_t i = start; i < end; i++) {
        uint32_t distance = i < first ? selector->items[first].item - selector->items[i].item
                                      : selector->items[i].item - selector->items[span.last].item;
        if (distance <= MAX_SITE_LINES && selector->items[i].file == selector->items[first].file) {
            selector->items[i].shares[TOUCH_EDIT] *=
                1 - (1 - NEIGHBOR_DISCOUNT) * (1 - (float)distance / MAX_SITE_LINES);
        }
    }
    for (uint32_t i = start; i < end; i++) {
        selector->spans[i] = find_best_span(selector, i);
    }
}

GArray *sites_select(const SiteIndex *index, const ItemShares *items, uint32_t count,
                     uint32_t max_count) {
    g_autofree ItemShares *remaining = g_memdup2(items, count * sizeof *items);
    g_autofree bool *is_selected = g_new0(bool, count);
    g_autofree Span *spans = g_new(Span, count);
    Selector selector = {index, remaining, is_selected, spans, count};
    for (uint32_t i = 0; i < count; i++) {
        spans[i] = find_best_span(&selector, i);
    }
    GArray *sites = g_array_new(FALSE, FALSE, sizeof(Site));
    while (count > 0 && sites->len < max_count) {
        uint32_t best = 0;
        for (uint32_t i = 1; i < count; i++) {
            best = spans[i].value > spans[best].value ? i : best;
        }
        if (spans[best].value < 0) {
            break;
        }
        Site site = make_site(&selector, best, spans[best]);
        g_array_append_val(sites, site);
        remove_span(&selector, best, spans[best]);
    }
    return sites;
}
