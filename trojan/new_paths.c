#include "trojan/new_paths.h"

enum { STEPS_PER_CELL = 16, MIN_STEP_BUDGET = 1 << 22, MIN_LEAK_BITS = 8 };

typedef struct {
    uint32_t stamp; // the other fields are valid only in the search with this stamp
    uint32_t changed_cell;
    Mixing mixing;
} Visit;

// A backward search from one output at a time.
typedef struct {
    const Circuit *circuit;
    Visit *visits;
    GArray *cells; // of uint32_t: those reached, each at most three times
    uint32_t stamp;
} ConeSearch;

static ConeSearch cone_search_new(const Circuit *circuit) {
    return (ConeSearch){circuit, g_new0(Visit, circuit->cells->len), .cells = ARRAY_NEW(uint32_t)};
}

static void cone_search_clear(ConeSearch *search) {
    g_free(search->visits);
    g_array_unref(search->cells);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ConeSearch, cone_search_clear)

// `is_changed` may be NULL. Returns the number of steps taken.
static int64_t search_cone(ConeSearch *search, uint32_t output, const bool *is_changed) {
    const Circuit *circuit = search->circuit;
    int64_t step_count = 0;
    search->visits[output] = (Visit){.stamp = ++search->stamp};
    array_push(g_array_set_size(search->cells, 0), &output);
    for (guint i = 0; i < search->cells->len; i++) {
        uint32_t cell = g_array_index(search->cells, uint32_t, i);
        Visit *visit = &search->visits[cell];
        if (!visit->changed_cell && is_changed && is_changed[cell] &&
            circuit_get_cell(circuit, cell)->type != CELL_SIGNAL) {
            visit->changed_cell = cell;
        }
        // A black box's inputs need not reach its outputs.
        bool is_black_box = circuit_get_cell(circuit, cell)->type == OPERATOR_INSTANCE;
        for (uint32_t j = 0; !is_black_box && j < circuit_get_cell(circuit, cell)->operands.count;
             j++, step_count++) {
            uint32_t operand = circuit_get_operand(circuit, cell, j);
            Mixing mixing = data_flow_extend_path(circuit, cell, j, visit->mixing);
            Visit *next = &search->visits[operand];
            if (mixing < (next->stamp == search->stamp ? next->mixing : MIXING_NO_PATH)) {
                *next = (Visit){search->stamp, visit->changed_cell, mixing};
                array_push(search->cells, &operand);
            }
        }
    }
    return step_count;
}

// Returns per cell whether a changed cell reaches it as data.
static bool *find_affected_cells(const Circuit *circuit, const bool *is_changed) {
    bool *is_affected = g_memdup2(is_changed, circuit->cells->len);
    g_autoptr(GArray) queue = ARRAY_NEW(uint32_t);
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        g_array_append_vals(queue, &i, is_changed[i]);
    }
    for (guint i = 0; i < queue->len; i++) {
        uint32_t cell = g_array_index(queue, uint32_t, i);
        FOR_EACH_USER(user, circuit, cell) {
            uint32_t index = circuit_get_operand(circuit, user, 0) != cell;
            if (!is_affected[user] && circuit_get_cell(circuit, user)->type != OPERATOR_INSTANCE &&
                data_flow_extend_path(circuit, user, index, MIXING_NONE) != MIXING_NO_PATH) {
                is_affected[user] = true;
                array_push(queue, &user);
            }
        }
    }
    return is_affected;
}

static bool is_input(const Declaration *declaration) {
    return declaration->is_open &&
           (declaration->category == NODE_INPUT || declaration->category == NODE_INOUT);
}

static bool is_output(const Declaration *declaration) {
    return declaration->is_open &&
           (declaration->category == NODE_OUTPUT || declaration->category == NODE_INOUT);
}

// Returns MIXING_NO_PATH + 1 or more if the trusted version lacks `signal`.
static uint32_t get_old_exposure(const TrustedVersion *trusted, const Circuit *circuit,
                                 uint32_t signal) {
    return index_map_get(trusted->exposures, circuit_get_cell(circuit, signal)->hash);
}

// Returns per cell the declaration of the input or secret that it is, or NULL.
static const Declaration **find_sources(const Circuit *circuit, const TrustedVersion *trusted) {
    const Declaration **sources = g_new0(const Declaration *, circuit->cells->len);
    for (guint i = 0; i < circuit->declarations->len; i++) {
        const Declaration *declaration = &g_array_index(circuit->declarations, Declaration, i);
        uint32_t exposure = get_old_exposure(trusted, circuit, declaration->cell);
        bool is_secret = declaration->is_register && declaration->width >= MIN_SECRET_BITS &&
                         exposure > MIXING_NONE &&
                         trusted_version_find_declaration(trusted, declaration);
        if (is_input(declaration) || (is_secret && !sources[declaration->cell])) {
            sources[declaration->cell] = declaration;
        }
    }
    return sources;
}

// `old_search` holds the cone of the same output in the trusted version.
static void add_paths(GArray *paths, const Declaration *output, const ConeSearch *search,
                      const ConeSearch *old_search, const Declaration *const *sources,
                      const TrustedVersion *trusted) {
    g_autoptr(GHashTable) seen = index_map_new();
    FOR_EACH_IN_SPAN(cell, search->cells, ((Span){0, search->cells->len})) {
        const Declaration *source = sources[cell];
        if (!source || source == output || !g_hash_table_add(seen, GUINT_TO_POINTER(cell))) {
            continue;
        }
        const Declaration *old_source = trusted_version_find_declaration(trusted, source);
        Visit old_visit = old_source ? old_search->visits[old_source->cell] : (Visit){0};
        Mixing old_mixing =
            old_visit.stamp == old_search->stamp ? old_visit.mixing : MIXING_NO_PATH;
        Visit visit = search->visits[cell];
        if (visit.mixing < old_mixing && (is_input(source) || visit.mixing < MIXING_MORE)) {
            array_push(paths, &(NewPath){source, output,
                                         visit.changed_cell ? visit.changed_cell : output->drive,
                                         visit.mixing});
        }
    }
}

GArray *new_paths_find(bool *is_complete, const Circuit *circuit, const TrustedVersion *trusted) {
    g_autofree bool *is_changed = g_new(bool, circuit->cells->len);
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        const Cell *cell = circuit_get_cell(circuit, i);
        is_changed[i] =
            cell->operands.count > 0 && !trusted_version_has_connections(trusted, circuit, i);
    }
    g_autofree bool *is_affected = find_affected_cells(circuit, is_changed);
    g_autofree const Declaration **sources = find_sources(circuit, trusted);
    g_auto(ConeSearch) search = cone_search_new(circuit);
    g_auto(ConeSearch) old_search = cone_search_new(trusted->circuit);
    int64_t budget = MIN_STEP_BUDGET + (int64_t)STEPS_PER_CELL * circuit->cells->len;
    GArray *paths = ARRAY_NEW(NewPath);
    *is_complete = true;
    for (guint i = 0; i < circuit->declarations->len && *is_complete; i++) {
        const Declaration *output = &g_array_index(circuit->declarations, Declaration, i);
        const Declaration *old_output =
            is_output(output) ? trusted_version_find_declaration(trusted, output) : NULL;
        bool is_old = old_output && old_output->category == output->category;
        bool is_same = is_old && !is_affected[output->cell] &&
                       circuit_get_cell(trusted->circuit, old_output->cell)->hash ==
                           circuit_get_cell(circuit, output->cell)->hash;
        if (!is_output(output) || is_same) {
            continue;
        }
        budget -= search_cone(&search, output->cell, is_changed);
        budget -= search_cone(&old_search, is_old ? old_output->cell : UNGUARDED, NULL);
        add_paths(paths, output, &search, &old_search, sources, trusted);
        *is_complete = budget > 0;
    }
    return paths;
}

void new_paths_add_candidates(GArray *candidates, const GArray *paths, const Circuit *circuit,
                              const TrustedVersion *trusted) {
    for (guint i = 0; i < paths->len; i++) {
        const NewPath *path = &g_array_index(paths, NewPath, i);
        uint32_t old_exposure = get_old_exposure(trusted, circuit, path->source->cell);
        if (path->cell && path->mixing < MIXING_MORE && path->source->width >= MIN_LEAK_BITS &&
            old_exposure <= MIXING_NO_PATH &&
            trusted_version_find_declaration(trusted, path->source)) {
            CandidateChange change = {.has_new_cell = true,
                                      .mixing = path->mixing,
                                      .old_exposure = old_exposure,
                                      .is_new_port =
                                          !trusted_version_find_declaration(trusted, path->output),
                                      .is_from_input = is_input(path->source),
                                      .path_index = i};
            array_push(candidates,
                       &(TrojanCandidate){CANDIDATE_LEAK, path->cell,
                                          .bit_count = path->source->width, .change = change});
        }
    }
}
