// A connection adds nothing to the depth, so each depth has its own queue. A signal is expanded
// once, at its least depth.
#include "inference/trace_search.h"

enum { MAX_STEP_COUNT = 200000, MAX_LINK_COUNT = 1 << 23 };

typedef struct {
    SignalRef signal;
    uint32_t root, parent, ifdef_branch;
    EdgeRole role; // with which the parent step reads the signal
} QueueItem;

typedef struct {
    const TraceContext *context;
    const TraceQuery *query;
    const Linker *linker;
    TraceTree tree;
    GArray *queue, *next_queue, *links;
    GHashTable *visited;
    size_t max_step_count, link_count;
    int depth;
    bool follows_constants;
} TraceSearch;

static TraceStep *get_step(const TraceTree *tree, uint32_t index) {
    return &g_array_index(tree->steps, TraceStep, index);
}

static uint64_t hash_signal(const SignalRef *signal) {
    return name_combine_hashes((uintptr_t)signal->node, select_path_compute_hash(&signal->path));
}

// Returns false if `signal`, or something that contains it, was visited.
static bool mark_visited(TraceSearch *search, SignalRef signal) {
    for (SignalRef prefix = signal; prefix.path.step_count-- > 0;) {
        if (g_hash_table_contains(search->visited, GSIZE_TO_POINTER(hash_signal(&prefix)))) {
            return false;
        }
    }
    return g_hash_table_add(search->visited, GSIZE_TO_POINTER(hash_signal(&signal)));
}

static const Symbol *get_symbol(const TraceSearch *search, const SignalRef *signal) {
    return signal->node && signal->path.net < search->linker->symbol_count
               ? linker_get_symbol(search->linker, signal->path.net)
               : NULL;
}

// A name from a package outside the design is a constant too.
static bool is_constant(const TraceSearch *search, const SignalRef *signal) {
    const Symbol *symbol = get_symbol(search, signal);
    return symbol &&
           (symbol_is_constant(symbol) || (symbol->kind == SYMBOL_UNDECLARED && symbol->origin));
}

static uint32_t add_step(TraceSearch *search, const QueueItem *item, TraceStep step) {
    if (search->tree.steps->len == search->max_step_count) {
        search->tree.is_truncated = true;
        return NO_INDEX;
    }
    step.root = item->root;
    step.parent = item->parent;
    step.depth = search->depth;
    step.next_signals.first = search->tree.signals->len;
    return array_push(search->tree.steps, &step);
}

// Orders the links of one line consecutively, and the lines as in the source.
static int compare_links(const void *first, const void *second) {
    const FlowLink *a = first;
    const FlowLink *b = second;
    const uint64_t keys[][2] = {{(uintptr_t)a->node->module.unit, (uintptr_t)b->node->module.unit},
                                {a->statement->position.input, b->statement->position.input},
                                {a->statement->position.line, b->statement->position.line},
                                {a->node->index, b->node->index},
                                {a->statement->block, b->statement->block}};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (keys[i][0] != keys[i][1]) {
            return keys[i][0] < keys[i][1] ? -1 : 1;
        }
    }
    return 0;
}

// The loads of a clock or a reset are listed if it is the signal that was asked for.
static bool is_hidden_role(const TraceSearch *search, EdgeRole role) {
    return (role == ROLE_CLOCK || role == ROLE_RESET) && !search->query->includes_clocks &&
           (search->query->direction == TRACE_DRIVERS || search->depth > 1);
}

// `added` is the set of the signals that `step` has so far.
static void add_next_signal(TraceSearch *search, const QueueItem *item, uint32_t step,
                            const FlowLink *link, GHashTable *added) {
    const Symbol *symbol = get_symbol(search, &link->other);
    bool is_backward = search->query->direction == TRACE_DRIVERS;
    if (!link->other.node || (symbol && symbol->is_loop_variable) ||
        is_hidden_role(search, link->role) ||
        (is_backward && !search->follows_constants && is_constant(search, &link->other)) ||
        !g_hash_table_add(added,
                          GSIZE_TO_POINTER(name_combine_hashes(step, hash_signal(&link->other))))) {
        return;
    }
    array_push(search->tree.signals, &link->other);
    get_step(&search->tree, step)->next_signals.count++;
    array_push(
        link->is_connection ? search->queue : search->next_queue,
        &(QueueItem){link->other, item->root, step, link->ifdef_branch,
                     link->role == ROLE_DATA && link->is_connection ? item->role : link->role});
}

static TraceEnd classify_end(const TraceSearch *search, const SignalRef *signal,
                             size_t inactive_count) {
    const Symbol *symbol = get_symbol(search, signal);
    bool is_backward = search->query->direction == TRACE_DRIVERS;
    if (!symbol || !symbol->position.line) {
        return END_NONE;
    }
    bool is_top =
        !signal->node->parent &&
        hierarchy_get_instantiations(search->context->hierarchy, signal->node->module)->len == 0;
    bool is_port = symbol->scope == signal->node->module.scope &&
                   (symbol->category == NODE_INOUT ||
                    symbol->category == (is_backward ? NODE_INPUT : NODE_OUTPUT));
    if (is_top && is_port) {
        return is_backward ? END_INPUT : END_OUTPUT;
    }
    if (search->links->len > 0) {
        return END_NONE;
    }
    return inactive_count ? END_INACTIVE : is_backward ? END_UNDRIVEN : END_UNUSED;
}

static void expand_item(TraceSearch *search, QueueItem item) {
    bool is_backward = search->query->direction == TRACE_DRIVERS;
    FlowGraph *graph = search->context->graph;
    size_t inactive_count =
        flow_graph_find_links(g_array_set_size(search->links, 0), graph, &item.signal);
    search->link_count += search->links->len + inactive_count;
    search->tree.is_truncated |= search->link_count > MAX_LINK_COUNT;
    g_array_sort(search->links, compare_links);
    g_autoptr(GHashTable) added = index_map_new();
    const FlowLink *previous = NULL;
    uint32_t step = NO_INDEX;
    for (guint i = 0; i < search->links->len && !search->tree.is_truncated; i++) {
        const FlowLink *link = &g_array_index(search->links, FlowLink, i);
        if ((!is_backward && is_hidden_role(search, link->role)) ||
            flow_graph_is_exclusive(graph, link->node, item.ifdef_branch, link->ifdef_branch)) {
            continue;
        }
        if (!previous || compare_links(previous, link) != 0) {
            SignalRef signal = item.signal;
            signal.path =
                link->matched.step_count > signal.path.step_count ? link->matched : signal.path;
            step = add_step(search, &item,
                            (TraceStep){signal, link->node, link->statement,
                                        .role = is_backward ? item.role : link->role,
                                        .timing = link->timing,
                                        .is_bidirectional = link->is_bidirectional});
        } else if (link->matched.step_count > item.signal.path.step_count &&
                   select_path_compute_hash(&link->matched) !=
                       select_path_compute_hash(&previous->matched)) {
            get_step(&search->tree, step)->signal =
                item.signal; // the line has several of its parts
        }
        previous = link;
        if (step != NO_INDEX) {
            add_next_signal(search, &item, step, link, added);
        }
    }
    TraceEnd end = classify_end(search, &item.signal, inactive_count);
    if (end) {
        add_step(search, &item,
                 (TraceStep){item.signal, item.signal.node,
                             .role = is_backward ? item.role : ROLE_DATA, .end = end});
    }
}

// An inout or interface port is left out unless it leads to a statement or to the top level.
static GArray *list_depth_first(const TraceTree *tree) {
    guint step_count = tree->steps->len;
    g_autofree uint32_t *sizes = g_new0(uint32_t, step_count + 1); // of the subtrees
    for (guint i = step_count; i-- > 0;) {
        const TraceStep *step = get_step(tree, i);
        bool is_dead_end =
            sizes[i] == 0 &&
            (step->is_bidirectional || (step->end >= END_UNDRIVEN && step->parent != NO_INDEX &&
                                        get_step(tree, step->parent)->is_bidirectional));
        sizes[i] += !is_dead_end;
        sizes[step->parent == NO_INDEX ? step_count : step->parent] += sizes[i];
    }
    GArray *order = g_array_set_size(ARRAY_NEW(uint32_t), sizes[step_count]);
    g_autofree uint32_t *next_slots = g_new0(uint32_t, step_count + 1);
    for (guint i = 0; i < step_count; i++) {
        if (sizes[i] > 0) {
            uint32_t *slot = &next_slots[MIN(get_step(tree, i)->parent, step_count)];
            g_array_index(order, uint32_t, *slot) = i;
            next_slots[i] = *slot + 1;
            *slot += sizes[i];
        }
    }
    return order;
}

TraceTree trace_search(const TraceContext *context, const GArray *roots, const TraceQuery *query) {
    g_autoptr(GArray) queue = ARRAY_NEW(QueueItem);
    g_autoptr(GArray) next_queue = ARRAY_NEW(QueueItem);
    g_autoptr(GArray) links = ARRAY_NEW(FlowLink);
    g_autoptr(GHashTable) visited = index_map_new();
    TraceSearch search = {context,
                          query,
                          &context->design->linker,
                          {.steps = ARRAY_NEW(TraceStep), .signals = ARRAY_NEW(SignalRef)},
                          queue,
                          next_queue,
                          links,
                          visited,
                          .max_step_count = query->max_step_count
                                                ? MIN(query->max_step_count, MAX_STEP_COUNT)
                                                : MAX_STEP_COUNT};
    for (guint i = 0; i < roots->len; i++) {
        const SignalRef *root = &g_array_index(roots, SignalRef, i);
        search.follows_constants |= is_constant(&search, root);
        array_push(queue, &(QueueItem){*root, i, NO_INDEX, UNCONDITIONAL, ROLE_DATA});
    }
    for (search.depth = 1;
         search.queue->len > 0 && (query->depth == 0 || search.depth <= query->depth);
         search.depth++) {
        for (guint i = 0; i < search.queue->len && !search.tree.is_truncated; i++) {
            QueueItem item = g_array_index(search.queue, QueueItem, i);
            if (mark_visited(&search, item.signal) || item.parent == NO_INDEX) {
                expand_item(&search, item);
            }
        }
        GArray *finished = g_array_set_size(search.queue, 0);
        search.queue = search.next_queue;
        search.next_queue = finished;
    }
    search.tree.order = list_depth_first(&search.tree);
    return search.tree;
}

void trace_tree_clear(TraceTree *tree) {
    g_clear_pointer(&tree->steps, g_array_unref);
    g_clear_pointer(&tree->signals, g_array_unref);
    g_clear_pointer(&tree->order, g_array_unref);
}
