// Propagates each block's outputs along the netlist's arcs to the blocks that read them.
//
// The search is context-sensitive. A value driven inside a module exits through every instance of
// it, but a value that entered through an instance may exit only through that instance. The
// reachable exit ports are therefore computed once per entry state, and reused as summary edges
// across every instance.
//
// A state also records the branches that its value passed through in the current instance, and does
// not continue into a branch that they exclude.
#include "rtl/graph/dtg.h"

#include "rtl/graph/index_mapping.h"
#include "rtl/graph/netlist.h"

enum { MAX_STATES = 1 << 22, MAX_EDGES = 1 << 26 };
enum { LIST_NODE_COST = 4, EDGE_COST = 16 }; // cost of each in WorkBudget steps

// The first and last branches on a value's route. Keeping all of them would take exponential time.
typedef struct {
    BranchSet first, last;
} RouteBranches;

// A search state: a value on a SelectPath. Its lists are linked lists of ListNode.
typedef struct {
    SelectPath select_path;
    RouteBranches route;
    EdgeTiming timing;
    bool is_expanded, has_exits;
    uint32_t across, down;     // successor states
    uint32_t exits;            // port states reachable without an ARC_UP
    uint32_t last_exit_search; // 1 + the entry state of the last find_exits that visited this state
    uint32_t last_driver[2];   // 1 + the last driver that visited this state, indexed by can_ascend
} SearchState;

typedef struct {
    uint32_t state, next;
} ListNode;

typedef struct {
    uint32_t state;
    bool can_ascend;
} WorkItem;

typedef struct {
    uint64_t signal_hash;
    Edge edge;
} Dependency;

typedef struct {
    Netlist netlist;
    GArray *states, *list_nodes, *worklist, *dependencies;
    GArray *matches; // stack of the results of select_index_find
    GHashTable *index;
    GHashTable *exit_arcs; // (instance, port net) -> its last ARC_UP
    int depth;
    const LinkedUnit *unit; // unit of the current driver
    uint32_t driver_ifdef;  // the `ifdef branch of all writes of the current driver
} DtgSearch;

static bool consume_budget(const DtgSearch *search, int64_t step_count) {
    return linker_consume_budget(search->netlist.fold_context->linker, search->unit, step_count);
}

static SearchState *get_state(const DtgSearch *search, uint32_t state) {
    return &g_array_index(search->states, SearchState, state);
}

static ListNode get_list_node(const DtgSearch *search, uint32_t index) {
    return g_array_index(search->list_nodes, ListNode, index);
}

static const NetArc *get_arc(const DtgSearch *search, uint32_t arc) {
    return &g_array_index(search->netlist.arcs.entries, NetArc, arc);
}

static void prepend_state(DtgSearch *search, uint32_t *list, uint32_t state) {
    if (state != NO_INDEX && consume_budget(search, LIST_NODE_COST)) {
        *list = array_push(search->list_nodes, &(ListNode){state, *list});
    }
}

static bool is_exclusive(const DtgSearch *search, uint32_t first, uint32_t second) {
    return exclusion_is_exclusive(&search->netlist.exclusions, search->unit, first, second);
}

// Appends `branches` to *route. Returns false if they exclude each other.
static bool extend_route(RouteBranches *route, const DtgSearch *search, BranchSet branches) {
    for (int kind = 0; kind < BRANCH_KIND_COUNT; kind++) {
        uint32_t branch = branches.ids[kind];
        uint32_t *first = &route->first.ids[kind];
        uint32_t *last = &route->last.ids[kind];
        if (branch == UNCONDITIONAL || branch == *first) {
            continue;
        }
        if (is_exclusive(search, *first, branch) || is_exclusive(search, *last, branch)) {
            return false;
        }
        *(*first == UNCONDITIONAL ? first : last) = branch;
    }
    return true;
}

// Pushes the entries of `list` that overlap `state` onto search->matches.
static void push_matches(DtgSearch *search, SelectIndex *index, SelectList *list, uint32_t state) {
    if (list->first_entry != NO_INDEX) {
        consume_budget(search, select_index_find(search->matches, index, list,
                                                 &get_state(search, state)->select_path));
    }
}

// Returns NO_INDEX if search->matches has only `base` elements.
static uint32_t pop_match(DtgSearch *search, guint base) {
    GArray *matches = search->matches;
    if (matches->len == base) {
        return NO_INDEX;
    }
    uint32_t match =
        consume_budget(search, 0) ? g_array_index(matches, uint32_t, matches->len - 1) : NO_INDEX;
    g_array_set_size(matches, match == NO_INDEX ? base : matches->len - 1);
    return match;
}

static uint32_t intern_state(DtgSearch *search, SelectPath path, RouteBranches route,
                             EdgeTiming timing) {
    if (search->states->len >= MAX_STATES) {
        path = (SelectPath){.net = path.net};
        route = (RouteBranches){0};
    }
    uint64_t key = name_combine_hashes(select_path_compute_hash(&path), timing);
    for (int kind = 0; kind < BRANCH_KIND_COUNT; kind++) {
        key =
            name_combine_hashes(key, (uint64_t)route.first.ids[kind] << 32 | route.last.ids[kind]);
    }
    uint32_t state = index_map_get(search->index, key);
    if (state == NO_INDEX) {
        SearchState new_state = {
            path, route, timing, .across = NO_INDEX, .down = NO_INDEX, .exits = NO_INDEX};
        state = array_push(search->states, &new_state);
        index_map_set(search->index, key, state);
    }
    return state;
}

// Returns the successor of `state` along `arc`, with the branches `route`, or NO_INDEX if `arc`
// does not propagate it.
static uint32_t follow_arc(DtgSearch *search, uint32_t state, const NetArc *arc,
                           RouteBranches route) {
    const SearchState *source = get_state(search, state);
    int matched_count = 0;
    if (!consume_budget(search, 1) ||
        !select_path_overlaps(&matched_count, &source->select_path, &arc->from.path) ||
        (arc->propagation == PROPAGATE_WHOLE_ONLY &&
         source->select_path.member_mask >> matched_count)) {
        return NO_INDEX;
    }
    SelectPath target = arc->to;
    if (arc->propagation == PROPAGATE_MEMBERS) {
        select_path_append_suffix(&target, &source->select_path, matched_count);
    } else if (arc->propagation == PROPAGATE_INDICES) {
        target = index_mapping_translate(search->netlist.fold_context, &source->select_path,
                                         &arc->from.path, &arc->to);
    }
    bool is_stored = arc->timing != TIMING_COMBINATIONAL;
    return intern_state(search, target, route, is_stored ? arc->timing : source->timing);
}

// Follows an ARC_UP. `route` holds the branches in the instantiating module.
static uint32_t exit_instance(DtgSearch *search, uint32_t port, const NetArc *arc,
                              RouteBranches route) {
    return extend_route(&route, search, arc->branches) ? follow_arc(search, port, arc, route)
                                                       : NO_INDEX;
}

static void expand_state(DtgSearch *search, uint32_t state);

static uint32_t find_exits(DtgSearch *search, uint32_t entry) {
    if (get_state(search, entry)->has_exits || search->depth == MAX_HIERARCHY_DEPTH) {
        const Linker *linker = search->netlist.fold_context->linker;
        linker->budget->units[search->unit - linker->units].is_too_deep |=
            !get_state(search, entry)->has_exits;
        return get_state(search, entry)->exits;
    }
    get_state(search, entry)->has_exits = true; // set first, to terminate on cyclic instantiation
    search->depth++;
    uint32_t exits = NO_INDEX;
    uint32_t worklist = NO_INDEX;
    prepend_state(search, &worklist, entry);
    while (worklist != NO_INDEX) {
        uint32_t state = get_list_node(search, worklist).state;
        worklist = get_list_node(search, worklist).next;
        if (get_state(search, state)->last_exit_search == entry + 1) {
            continue;
        }
        expand_state(search, state);
        SearchState *current = get_state(search, state);
        current->last_exit_search = entry + 1;
        if (netlist_get_net(&search->netlist, current->select_path.net)->up_arcs.first_entry !=
            NO_INDEX) {
            prepend_state(search, &exits, state);
        }
        for (uint32_t i = current->across; i != NO_INDEX; i = get_list_node(search, i).next) {
            prepend_state(search, &worklist, get_list_node(search, i).state);
        }
    }
    search->depth--;
    get_state(search, entry)->exits = exits;
    return exits;
}

static void add_summary_edges(DtgSearch *search, uint32_t *list, uint32_t entry, uint32_t instance,
                              RouteBranches route) {
    for (uint32_t i = find_exits(search, entry); i != NO_INDEX && consume_budget(search, 1);
         i = get_list_node(search, i).next) {
        uint32_t port = get_list_node(search, i).state;
        uint32_t net = get_state(search, port)->select_path.net;
        // One instance's arcs from a net are contiguous in that net's list.
        for (uint32_t j = index_map_get(search->exit_arcs, name_combine_hashes(instance, net));
             j != NO_INDEX && get_arc(search, j)->instance == instance;
             j = get_arc(search, j)->from.next) {
            prepend_state(search, list, exit_instance(search, port, get_arc(search, j), route));
        }
    }
}

static void expand_state(DtgSearch *search, uint32_t state) {
    if (get_state(search, state)->is_expanded) {
        return;
    }
    get_state(search, state)->is_expanded = true;
    uint32_t across = NO_INDEX;
    uint32_t down = NO_INDEX;
    Net *net = netlist_get_net(&search->netlist, get_state(search, state)->select_path.net);
    guint base = search->matches->len;
    push_matches(search, &search->netlist.arcs, &net->arcs, state);
    for (uint32_t i; (i = pop_match(search, base)) != NO_INDEX;) {
        const NetArc *arc = get_arc(search, i);
        RouteBranches route = get_state(search, state)->route;
        if (!extend_route(&route, search, arc->branches)) {
            continue;
        }
        uint32_t target =
            follow_arc(search, state, arc, arc->direction == ARC_DOWN ? (RouteBranches){0} : route);
        prepend_state(search, arc->direction == ARC_DOWN ? &down : &across, target);
        if (target != NO_INDEX && arc->direction == ARC_DOWN) {
            add_summary_edges(search, &across, target, arc->instance, route);
        }
    }
    get_state(search, state)->across = across;
    get_state(search, state)->down = down;
}

static void enqueue_state(DtgSearch *search, uint32_t state, bool can_ascend, uint32_t driver) {
    if (state != NO_INDEX && consume_budget(search, 2) &&
        get_state(search, state)->last_driver[can_ascend] != driver + 1) {
        get_state(search, state)->last_driver[can_ascend] = driver + 1;
        array_push(search->worklist, &(WorkItem){state, can_ascend});
    }
}

static void visit_state(DtgSearch *search, WorkItem item, uint32_t driver) {
    expand_state(search, item.state);
    const SearchState state = *get_state(search, item.state);
    Net *net = netlist_get_net(&search->netlist, state.select_path.net);
    push_matches(search, &search->netlist.readers, &net->readers, item.state);
    for (uint32_t i; (i = pop_match(search, 0)) != NO_INDEX;) {
        const Terminal *reader = &g_array_index(search->netlist.readers.entries, Terminal, i);
        RouteBranches route = state.route;
        if (reader->block != driver && extend_route(&route, search, reader->branches) &&
            !is_exclusive(search, search->driver_ifdef, reader->branches.ids[BRANCH_IFDEF])) {
            consume_budget(search, EDGE_COST);
            Edge edge = {driver, reader->block, reader->role, state.timing};
            array_push(search->dependencies,
                       &(Dependency){select_path_hash_signal(&reader->entry.path), edge});
        }
    }
    for (uint32_t i = state.across; i != NO_INDEX; i = get_list_node(search, i).next) {
        enqueue_state(search, get_list_node(search, i).state, item.can_ascend, driver);
    }
    for (uint32_t i = state.down; i != NO_INDEX; i = get_list_node(search, i).next) {
        enqueue_state(search, get_list_node(search, i).state, false, driver);
    }
    if (item.can_ascend) {
        push_matches(search, &search->netlist.arcs, &net->up_arcs, item.state);
    }
    for (uint32_t i; (i = pop_match(search, 0)) != NO_INDEX;) {
        enqueue_state(search,
                      exit_instance(search, item.state, get_arc(search, i), (RouteBranches){0}),
                      true, driver);
    }
}

static int compare_dependencies(const void *first, const void *second) {
    const Dependency *a = first;
    const Dependency *b = second;
    uint64_t left = (uint64_t)a->edge.to << 16 | a->edge.role << 8 | a->edge.timing;
    uint64_t right = (uint64_t)b->edge.to << 16 | b->edge.role << 8 | b->edge.timing;
    if (left != right) {
        return left < right ? -1 : 1;
    }
    return (a->signal_hash > b->signal_hash) - (a->signal_hash < b->signal_hash);
}

// Adds an edge for each distinct dependency on `writes`, which are those of one block.
static void add_edges(GArray *edges, DtgSearch *search, const Terminal *writes, guint write_count) {
    uint32_t driver = writes->block;
    search->driver_ifdef = writes->branches.ids[BRANCH_IFDEF];
    for (const Terminal *write = writes; write < writes + write_count; write++) {
        RouteBranches route = {.first = write->branches};
        enqueue_state(search, intern_state(search, write->entry.path, route, write->timing), true,
                      driver);
        if (write->branches.ids[BRANCH_IFDEF] != search->driver_ifdef) {
            search->driver_ifdef = UNCONDITIONAL;
        }
    }
    for (guint i = 0; i < search->worklist->len && consume_budget(search, 2); i++) {
        visit_state(search, g_array_index(search->worklist, WorkItem, i), driver);
    }
    g_array_sort(search->dependencies, compare_dependencies);
    for (guint i = 0; i < search->dependencies->len; i++) {
        const Dependency *dependency = &g_array_index(search->dependencies, Dependency, i);
        if (i == 0 || compare_dependencies(dependency, dependency - 1) != 0) {
            array_push(edges, &dependency->edge);
        }
    }
    g_array_set_size(search->worklist, 0);
    g_array_set_size(search->dependencies, 0);
}

static int compare_drivers(const void *first, const void *second) {
    uint32_t a = ((const Terminal *)first)->block;
    uint32_t b = ((const Terminal *)second)->block;
    return (a > b) - (a < b);
}

// Discards the cached states, whose lists are incomplete once a budget is exceeded.
static void discard_states(DtgSearch *search) {
    g_array_set_size(search->states, 0);
    g_array_set_size(search->list_nodes, 0);
    g_hash_table_remove_all(search->index);
}

// Returns the edges of all drivers, except for those of a unit that exceeds its budget.
static GArray *find_edges(DtgSearch *search) {
    const Linker *linker = search->netlist.fold_context->linker;
    GArray *drivers = search->netlist.drivers;
    g_array_sort(drivers, compare_drivers);
    GArray *edges = ARRAY_NEW(Edge);
    guint unit_first_edge = 0;
    for (guint first = 0, end = 0; first < drivers->len; first = end) {
        const Terminal *writes = &g_array_index(drivers, Terminal, first);
        while (end < drivers->len && writes[end - first].block == writes->block) {
            end++;
        }
        if (search->unit != &linker->units[writes->unit]) {
            search->unit = &linker->units[writes->unit];
            unit_first_edge = edges->len;
        }
        if (!consume_budget(search, 0)) {
            continue;
        }
        add_edges(edges, search, writes, end - first);
        linker->budget->units[writes->unit].is_exceeded |= edges->len > MAX_EDGES;
        if (!consume_budget(search, 0)) {
            g_array_set_size(edges, unit_first_edge);
            discard_states(search);
        }
    }
    return edges;
}

void dtg_build(Design *design, FoldContext *fold_context) {
    g_autoptr(GArray) states = ARRAY_NEW(SearchState);
    g_autoptr(GArray) list_nodes = ARRAY_NEW(ListNode);
    g_autoptr(GArray) worklist = ARRAY_NEW(WorkItem);
    g_autoptr(GArray) dependencies = ARRAY_NEW(Dependency);
    g_autoptr(GArray) matches = ARRAY_NEW(uint32_t);
    g_autoptr(GHashTable) index = index_map_new();
    g_autoptr(GHashTable) exit_arcs = index_map_new();
    DtgSearch search = {
        .states = states, list_nodes, worklist, dependencies, matches, index, exit_arcs};
    netlist_init(&search.netlist, fold_context);
    for (uint32_t i = 0; i < search.netlist.arcs.entries->len; i++) {
        const NetArc *arc = get_arc(&search, i);
        if (arc->direction == ARC_UP) {
            index_map_set(exit_arcs, name_combine_hashes(arc->instance, arc->from.path.net), i);
        }
    }
    GArray *edges = find_edges(&search);
    netlist_clear(&search.netlist);
    design->edge_count = edges->len;
    design->edges = (Edge *)g_array_free(edges, FALSE);
}
