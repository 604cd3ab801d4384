// Normalizes coding style by removing resets, ungated clocks, and copies such as ports and
// `_d`/`_q` pairs.
#include "trojan/lower.h"

constexpr int MIN_INTERNAL_RESET_VOTES =
    3; // registers that an internally generated reset must clear

static bool is_in_use(const Circuit *circuit, uint32_t cell, uint8_t type) {
    return circuit_get_cell(circuit, cell)->type == type &&
           !circuit_get_cell(circuit, cell)->is_merged;
}

// Sets each signal's operands to its drives.
static void collect_drives(Circuit *circuit) {
    uint32_t cell_count = circuit->cells->len;
    g_autofree uint32_t *drive_counts = g_new0(uint32_t, cell_count);
    for (uint32_t i = 0; i < cell_count; i++) {
        drive_counts[circuit_get_cell(circuit, i)->target] += is_in_use(circuit, i, CELL_DRIVE);
    }
    uint32_t next = circuit->operands->len;
    for (uint32_t i = 0; i < cell_count; i++) {
        if (circuit_get_cell(circuit, i)->type == CELL_SIGNAL) {
            circuit_get_cell(circuit, i)->operands = (Span){next, 0};
            next += drive_counts[i];
        }
    }
    g_array_set_size(circuit->operands, next);
    for (uint32_t i = 0; i < cell_count; i++) {
        Cell *target = circuit_get_cell(circuit, circuit_get_cell(circuit, i)->target);
        if (is_in_use(circuit, i, CELL_DRIVE) && target->type == CELL_SIGNAL) {
            Span *span = &target->operands;
            g_array_index(circuit->operands, uint32_t, span->first + span->count++) = i;
            target->is_registered |= circuit_get_cell(circuit, i)->is_registered;
        }
    }
}

static uint32_t find_representative(uint32_t *representatives, uint32_t cell) {
    while (representatives[cell] != cell) {
        cell = representatives[cell] = representatives[representatives[cell]];
    }
    return cell;
}

static void merge_cell(Circuit *circuit, uint32_t *representatives, uint32_t index, uint32_t into) {
    Cell *cell = circuit_get_cell(circuit, index);
    Cell *other = circuit_get_cell(circuit, into);
    representatives[index] = into;
    cell->is_merged = true;
    if (cell->type == CELL_SIGNAL && other->type == CELL_SIGNAL) {
        other->is_observable |= cell->is_observable;
        other->is_registered |= cell->is_registered && !other->is_external;
        other->is_edge |= cell->is_edge;
        other->width = other->width ? other->width : cell->width;
        if (!other->name) {
            other->name = cell->name;
            other->module = cell->module;
        }
    }
}

static void redirect_operands(Circuit *circuit, uint32_t *representatives) {
    for (guint i = 0; i < circuit->operands->len; i++) {
        uint32_t *operand = &g_array_index(circuit->operands, uint32_t, i);
        *operand = find_representative(representatives, *operand);
    }
    for (guint i = 0; i < circuit->cells->len; i++) {
        circuit_get_cell(circuit, i)->target =
            find_representative(representatives, circuit_get_cell(circuit, i)->target);
    }
    collect_drives(circuit);
}

static void merge_aliases(Circuit *circuit, uint32_t *representatives) {
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        Cell *drive = circuit_get_cell(circuit, i);
        if (!drive->is_alias) {
            continue;
        }
        drive->is_merged = true;
        uint32_t target = find_representative(representatives, drive->target);
        uint32_t source = find_representative(representatives, circuit_get_operand(circuit, i, 1));
        if (target != source) {
            Cell *net = circuit_get_cell(circuit, source);
            net->is_external |= circuit_get_cell(circuit, target)->is_external;
            net->is_undeclared &= circuit_get_cell(circuit, target)->is_undeclared;
            merge_cell(circuit, representatives, target, source);
        }
    }
    redirect_operands(circuit, representatives);
}

// Returns the only non-reset drive of `signal` if it unconditionally copies a signal or constant,
// otherwise NONE.
static uint32_t find_copy_drive(const Circuit *circuit, uint32_t signal) {
    uint32_t copy = NO_INDEX;
    FOR_EACH_OPERAND(drive, circuit, signal) {
        if (!circuit_get_cell(circuit, drive)->is_reset) {
            if (copy != NO_INDEX) {
                return NO_INDEX;
            }
            copy = drive;
        }
    }
    if (copy == NO_INDEX || circuit_get_cell(circuit, copy)->is_partial ||
        circuit_get_operand(circuit, copy, 0) != UNGUARDED) {
        return NO_INDEX;
    }
    uint8_t source = circuit_get_cell(circuit, circuit_get_operand(circuit, copy, 1))->type;
    bool is_tied =
        source == CELL_CONSTANT && circuit_get_cell(circuit, signal)->operands.count == 1;
    return source == CELL_SIGNAL || is_tied ? copy : NO_INDEX;
}

static void merge_copies(Circuit *circuit, uint32_t *representatives) {
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        Cell *signal = circuit_get_cell(circuit, i);
        if (!is_in_use(circuit, i, CELL_SIGNAL) || signal->is_external) {
            continue;
        }
        if (signal->is_undeclared && signal->operands.count == 0) { // declared in a missing package
            signal->type = CELL_CONSTANT;
        }
        uint32_t copy = find_copy_drive(circuit, i);
        uint32_t source =
            copy == NO_INDEX
                ? i
                : find_representative(representatives, circuit_get_operand(circuit, copy, 1));
        if (source != i) {
            circuit_get_cell(circuit, copy)->is_merged = true;
            merge_cell(circuit, representatives, i, source);
        }
    }
    redirect_operands(circuit, representatives);
}

// Returns whether `cell` is an input, not generated by the analyzed logic.
static bool is_primary_input(const Circuit *circuit, uint32_t cell) {
    bool positive = true;
    cell = circuit_strip_negations(&positive, circuit, circuit_resolve_wires(circuit, cell));
    const Cell *source = circuit_get_cell(circuit, circuit_strip_selects(circuit, cell));
    return source->type == OPERATOR_INSTANCE || source->type == OPERATOR_MEMBER_ACCESS ||
           source->operands.count == 0;
}

// A 1-bit condition that is the outermost branch of a process.
typedef struct {
    uint32_t signal; // or NONE
    bool positive;
    uint64_t key; // equal for the same signal in the same module
} ResetCandidate;

static ResetCandidate get_reset_candidate(const Circuit *circuit, uint32_t guard) {
    ResetCandidate test = {NO_INDEX, true, 0};
    if (circuit_get_cell(circuit, guard)->type != CELL_GUARD ||
        circuit_get_cell(circuit, guard)->is_edge) {
        return test;
    }
    uint32_t outer = circuit_get_operand(circuit, guard, 0);
    uint32_t signal =
        circuit_strip_negations(&test.positive, circuit, circuit_get_operand(circuit, guard, 1));
    if ((outer == UNGUARDED || circuit_get_cell(circuit, outer)->is_edge) &&
        circuit_get_cell(circuit, signal)->width <= 1) {
        test.signal = signal;
        test.key = (uint64_t)circuit_get_block(circuit, guard)->module << 33 | (uint64_t)signal
                                                                                   << 1;
    }
    return test;
}

static int get_vote_count(GHashTable *votes, ResetCandidate test, bool positive) {
    return GPOINTER_TO_INT(g_hash_table_lookup(votes, GSIZE_TO_POINTER(test.key | positive)));
}

// Counts votes per reset candidate: +1 for each register that it sets to a constant, -1 for each
// that it loads with data.
static GHashTable *count_votes(const Circuit *circuit) {
    GHashTable *votes = index_map_new();
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        if (is_in_use(circuit, i, CELL_DRIVE) && circuit_get_cell(circuit, i)->is_registered) {
            ResetCandidate test = get_reset_candidate(circuit, circuit_get_operand(circuit, i, 0));
            int vote = circuit_is_constant(circuit, circuit_get_operand(circuit, i, 1)) ? 1 : -1;
            if (test.signal != NO_INDEX) {
                g_hash_table_insert(
                    votes, GSIZE_TO_POINTER(test.key | test.positive),
                    GINT_TO_POINTER(get_vote_count(votes, test, test.positive) + vote));
            }
        }
    }
    return votes;
}

// Returns the votes for `test` as a reset of polarity `positive`, or 0 if it does not qualify.
static int get_reset_score(const Circuit *circuit, GHashTable *votes, ResetCandidate test,
                           bool positive) {
    int vote_count = test.signal == NO_INDEX ? 0 : get_vote_count(votes, test, positive);
    bool qualifies =
        vote_count > 0 && vote_count > get_vote_count(votes, test, !positive) &&
        (vote_count >= MIN_INTERNAL_RESET_VOTES || is_primary_input(circuit, test.signal));
    return qualifies ? vote_count : 0;
}

// A module's resets are its asynchronous resets and the candidate with the most votes.
static void remove_resets_and_clocks(Circuit *circuit, uint32_t *representatives) {
    g_autoptr(GHashTable) votes = count_votes(circuit);
    g_autofree int *max_scores = g_new0(int, circuit->module_count);
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        ResetCandidate test = get_reset_candidate(circuit, i);
        if (test.signal != NO_INDEX) {
            int *max_score = &max_scores[circuit_get_block(circuit, i)->module];
            *max_score = MAX(*max_score, get_reset_score(circuit, votes, test, test.positive));
        }
    }
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        Cell *cell = circuit_get_cell(circuit, i);
        ResetCandidate test = get_reset_candidate(circuit, i);
        if (test.signal != NO_INDEX) {
            bool asynchronous = circuit_get_cell(circuit, test.signal)->is_edge;
            int min_score =
                asynchronous ? 1 : MAX(1, max_scores[circuit_get_block(circuit, i)->module]);
            cell->is_reset = get_reset_score(circuit, votes, test, test.positive) >= min_score;
            if (get_reset_score(circuit, votes, test, !test.positive) >= min_score) {
                merge_cell(circuit, representatives, i, circuit_get_operand(circuit, i, 0));
            }
        } else if (cell->type == CELL_GUARD && cell->is_edge &&
                   is_primary_input(circuit, circuit_get_operand(circuit, i, 1))) {
            merge_cell(circuit, representatives, i, circuit_get_operand(circuit, i, 0));
        } else if (cell->type == CELL_DRIVE) {
            cell->is_reset =
                circuit_get_cell(circuit, circuit_get_operand(circuit, i, 0))->is_reset &&
                circuit_is_constant(circuit, circuit_get_operand(circuit, i, 1));
        }
    }
    redirect_operands(circuit, representatives);
}

// Returns whether a drive of `next` holds, increments or decrements `current`.
static bool has_feedback(const Circuit *circuit, uint32_t next, uint32_t current) {
    FOR_EACH_OPERAND(drive, circuit, next) {
        uint32_t value = circuit_get_operand(circuit, drive, 1);
        uint8_t type = circuit_get_cell(circuit, value)->type;
        bool is_step = (type == OPERATOR_ADD || type == OPERATOR_SUBTRACT) &&
                       circuit_get_operand(circuit, value, 0) == current;
        if (value == current || is_step) {
            return true;
        }
    }
    return false;
}

// A `_q` with an enable or a clear is not a plain copy of its `_d`, but the two form one register.
static void merge_registers(Circuit *circuit, uint32_t *representatives) {
    g_autofree bool *visited = g_new0(bool, circuit->cells->len);
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        Cell *drive = circuit_get_cell(circuit, i);
        if (!is_in_use(circuit, i, CELL_DRIVE) || !drive->is_registered || drive->is_partial) {
            continue;
        }
        uint32_t next = circuit_get_operand(circuit, i, 1);
        if (is_in_use(circuit, next, CELL_SIGNAL) &&
            !circuit_get_cell(circuit, next)->is_registered &&
            is_in_use(circuit, drive->target, CELL_SIGNAL) && !visited[next]) {
            visited[next] = true;
            drive->is_register_load = has_feedback(circuit, next, drive->target);
            if (drive->is_register_load) {
                merge_cell(circuit, representatives, drive->target, next);
            }
        }
    }
    redirect_operands(circuit, representatives);
}

// Removes the empty guards, and their conditions, that lowering leaves behind.
static void remove_unused_cells(Circuit *circuit) {
    g_autofree bool *used = g_new0(bool, circuit->cells->len);
    for (uint32_t i = circuit->cells->len; i-- > 0;) {
        Cell *cell = circuit_get_cell(circuit, i);
        cell->is_merged |= !used[i] && !cell->is_observable && cell->type != CELL_SIGNAL &&
                           cell->type != CELL_CONSTANT && cell->type != CELL_DRIVE;
        FOR_EACH_OPERAND(operand, circuit, i) {
            used[operand] |= !cell->is_merged;
        }
    }
}

static void collect_users(Circuit *circuit) {
    uint32_t cell_count = circuit->cells->len;
    for (uint32_t i = 0; i < cell_count; i++) {
        Cell *cell = circuit_get_cell(circuit, i);
        cell->operands.count = cell->is_merged ? 0 : cell->operands.count;
        FOR_EACH_OPERAND(operand, circuit, i) {
            circuit_get_cell(circuit, operand)->users.first++;
        }
    }
    uint32_t end = 0;
    for (uint32_t i = 0; i < cell_count; i++) {
        Span *users = &circuit_get_cell(circuit, i)->users;
        end += users->first;
        users->first = end - users->first;
    }
    g_array_set_size(circuit->users, end);
    for (uint32_t i = 0; i < cell_count; i++) {
        FOR_EACH_OPERAND(operand, circuit, i) {
            Span *users = &circuit_get_cell(circuit, operand)->users;
            g_array_index(circuit->users, uint32_t, users->first + users->count++) = i;
        }
    }
}

static void mark_live_cells(Circuit *circuit) {
    g_autoptr(GArray) queue = ARRAY_NEW(uint32_t);
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        Cell *cell = circuit_get_cell(circuit, i);
        // Without ports, the results of a module are the signals that it does not read.
        cell->is_observable |=
            cell->type == CELL_SIGNAL && cell->users.count == 0 && cell->operands.count > 0 &&
            circuit_get_block(circuit, circuit_get_operand(circuit, i, 0))->is_in_portless_root;
        cell->is_live = cell->is_observable && !cell->is_merged;
        if (cell->is_live) {
            array_push(queue, &i);
        }
    }
    for (guint i = 0; i < queue->len; i++) {
        FOR_EACH_OPERAND(operand, circuit, g_array_index(queue, uint32_t, i)) {
            if (!circuit_get_cell(circuit, operand)->is_live) {
                circuit_get_cell(circuit, operand)->is_live = true;
                array_push(queue, &operand);
            }
        }
    }
}

void circuit_simplify(Circuit *circuit) {
    g_autofree uint32_t *representatives = g_new(uint32_t, circuit->cells->len);
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        representatives[i] = i;
    }
    merge_aliases(circuit, representatives);
    merge_copies(circuit,
                 representatives); // ports first, to expose the sources of clocks and resets
    remove_resets_and_clocks(circuit, representatives);
    merge_copies(circuit, representatives);
    merge_registers(circuit, representatives);
    remove_unused_cells(circuit);
    collect_users(circuit);
    mark_live_cells(circuit);
}
