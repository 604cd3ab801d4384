// A long list gets a trie with one level per SelectStep. The children of a node are sorted by their
// lower bound, and form an implicit interval tree whose root is the middle element.
#include "rtl/graph/select_index.h"

enum { MAX_LINEAR_SCAN = 16 };

typedef struct {
    SelectStep step;
    int32_t max_high; // over the interval subtree rooted at this node
    // Boundaries in sorted_entries. The paths before `own_end` end at this node, and those before
    // `select_end` continue with a select. The rest continue with a member.
    uint32_t begin, own_end, select_end, end;
    uint32_t first_select, first_member, children_end; // boundaries of the children in `nodes`
} TrieNode;

void select_index_init(SelectIndex *index, size_t element_size) {
    *index = (SelectIndex){g_array_new(FALSE, FALSE, element_size), ARRAY_NEW(TrieNode),
                           ARRAY_NEW(uint32_t)};
}

void select_index_clear(SelectIndex *index) {
    g_array_unref(index->entries);
    g_array_unref(index->nodes);
    g_array_unref(index->sorted_entries);
}

void select_index_add(SelectIndex *index, SelectList *list, SelectEntry *entry) {
    entry->next = list->first_entry;
    list->first_entry = array_push(index->entries, entry);
}

static const SelectEntry *get_entry(const SelectIndex *index, uint32_t entry) {
    return (const SelectEntry *)(index->entries->data +
                                 (size_t)entry * g_array_get_element_size(index->entries));
}

static const SelectPath *get_sorted_path(const SelectIndex *index, uint32_t position) {
    return &get_entry(index, g_array_index(index->sorted_entries, uint32_t, position))->path;
}

static TrieNode *get_node(const SelectIndex *index, uint32_t node) {
    return &g_array_index(index->nodes, TrieNode, node);
}

typedef enum { STEP_ABSENT, STEP_SELECT, STEP_MEMBER } StepKind;

static StepKind get_step_kind(const SelectPath *path, int depth) {
    return depth >= path->step_count ? STEP_ABSENT : STEP_SELECT + (path->member_mask >> depth & 1);
}

static int compare_steps(const SelectPath *a, const SelectPath *b, int depth) {
    int order = (int)get_step_kind(a, depth) - (int)get_step_kind(b, depth);
    if (order != 0 || depth >= a->step_count) {
        return order;
    }
    SelectStep left = a->steps[depth];
    SelectStep right = b->steps[depth];
    return left.low != right.low ? (left.low > right.low) - (left.low < right.low)
                                 : (left.high > right.high) - (left.high < right.high);
}

static int compare_entries(const void *first, const void *second, void *index) {
    const SelectPath *a = &get_entry(index, *(const uint32_t *)first)->path;
    const SelectPath *b = &get_entry(index, *(const uint32_t *)second)->path;
    int order = 0;
    for (int depth = 0; order == 0 && depth < MAX(a->step_count, b->step_count); depth++) {
        order = compare_steps(a, b, depth);
    }
    return order;
}

static int32_t compute_max_high(SelectIndex *index, uint32_t begin, uint32_t end) {
    if (begin == end) {
        return INT32_MIN;
    }
    uint32_t middle = begin + (end - begin) / 2;
    int32_t left = compute_max_high(index, begin, middle);
    int32_t right = compute_max_high(index, middle + 1, end);
    TrieNode *node = get_node(index, middle);
    return node->max_high = MAX(node->step.high, MAX(left, right));
}

// Adds a node for each distinct step of `kind` from `position` on. Returns the position after them.
static uint32_t add_children(SelectIndex *index, uint32_t position, uint32_t end, int depth,
                             StepKind kind) {
    uint32_t first_child = index->nodes->len;
    while (position < end && get_step_kind(get_sorted_path(index, position), depth) == kind) {
        const SelectPath *path = get_sorted_path(index, position);
        uint32_t begin = position;
        while (position < end &&
               compare_steps(path, get_sorted_path(index, position), depth) == 0) {
            position++;
        }
        if (kind != STEP_ABSENT) {
            array_push(index->nodes,
                       &(TrieNode){path->steps[depth], .begin = begin, .end = position});
        }
    }
    compute_max_high(index, first_child, index->nodes->len);
    return position;
}

static void build_subtree(SelectIndex *index, uint32_t root, int depth) {
    TrieNode node = *get_node(index, root);
    node.own_end = add_children(index, node.begin, node.end, depth, STEP_ABSENT);
    node.first_select = index->nodes->len;
    node.select_end = add_children(index, node.own_end, node.end, depth, STEP_SELECT);
    node.first_member = index->nodes->len;
    add_children(index, node.select_end, node.end, depth, STEP_MEMBER);
    node.children_end = index->nodes->len;
    *get_node(index, root) = node;
    for (uint32_t child = node.first_select; child < node.children_end; child++) {
        build_subtree(index, child, depth + 1);
    }
}

static void build_trie(SelectIndex *index, SelectList *list) {
    GArray *sorted = index->sorted_entries;
    uint32_t begin = sorted->len;
    for (uint32_t i = list->first_entry; i != NO_INDEX; i = get_entry(index, i)->next) {
        array_push(sorted, &i);
    }
    g_sort_array(&g_array_index(sorted, uint32_t, begin), sorted->len - begin, sizeof(uint32_t),
                 compare_entries, index);
    list->root = array_push(index->nodes, &(TrieNode){.begin = begin, .end = sorted->len});
    build_subtree(index, list->root, 0);
}

typedef struct {
    const SelectIndex *index;
    const SelectPath *path;
    GArray *matches;
    int64_t step_count;
} TrieQuery;

static void append_matches(TrieQuery *query, uint32_t begin, uint32_t end) {
    g_array_append_vals(query->matches,
                        &g_array_index(query->index->sorted_entries, uint32_t, begin), end - begin);
    query->step_count += end - begin;
}

static void search_node(TrieQuery *query, const TrieNode *node, int depth);

// Searches the sibling nodes in [begin, end) that overlap query->path->steps[depth].
static void search_siblings(TrieQuery *query, uint32_t begin, uint32_t end, int depth) {
    SelectStep step = query->path->steps[depth];
    uint32_t middle = begin + (end - begin) / 2;
    if (begin == end || get_node(query->index, middle)->max_high < step.low) {
        return;
    }
    const TrieNode *node = get_node(query->index, middle);
    search_siblings(query, begin, middle, depth);
    if (node->step.low <= step.high) {
        if (node->step.high >= step.low) {
            search_node(query, node, depth + 1);
        }
        search_siblings(query, middle + 1, end, depth);
    }
}

// As in select_path_overlaps, a select that is paired with a member is skipped.
static void search_node(TrieQuery *query, const TrieNode *node, int depth) {
    StepKind kind = get_step_kind(query->path, depth);
    query->step_count++;
    append_matches(query, node->begin, kind == STEP_ABSENT ? node->end : node->own_end);
    if (kind == STEP_ABSENT) {
        return;
    }
    if (kind == STEP_SELECT) {
        search_siblings(query, node->first_select, node->first_member, depth);
    }
    for (uint32_t i = node->first_select; kind == STEP_MEMBER && i < node->first_member; i++) {
        search_node(query, get_node(query->index, i), depth);
    }
    while (get_step_kind(query->path, depth) == STEP_SELECT) {
        depth++;
    }
    if (get_step_kind(query->path, depth) == STEP_MEMBER) {
        search_siblings(query, node->first_member, node->children_end, depth);
    } else {
        append_matches(query, node->select_end, node->end);
    }
}

int64_t select_index_find(GArray *matches, SelectIndex *index, SelectList *list,
                          const SelectPath *path) {
    if (list->root == NO_INDEX) {
        guint match_base = matches->len;
        int64_t step_count = 0;
        uint32_t i = list->first_entry;
        for (; i != NO_INDEX && (path->step_count == 0 || step_count < MAX_LINEAR_SCAN);
             i = get_entry(index, i)->next, step_count++) {
            int matched_count = 0;
            if (select_path_overlaps(&matched_count, path, &get_entry(index, i)->path)) {
                array_push(matches, &i);
            }
        }
        if (i == NO_INDEX) {
            return step_count;
        }
        g_array_set_size(matches, match_base);
        build_trie(index, list);
    }
    TrieQuery query = {index, path, matches, 0};
    search_node(&query, get_node(index, list->root), 0);
    return query.step_count;
}
