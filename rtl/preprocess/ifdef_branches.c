// A configuration treats each macro as defined or undefined throughout the file, so that the
// conditionals that open and close one construct agree. Configurations are chosen greedily to
// activate uncovered branches.
#include "rtl/preprocess/ifdef_branches.h"

enum { MAX_CONFIGURATIONS = 8, MAX_CONDITIONS = 64 };
enum { MACRO_UNDECIDED, MACRO_DEFINED, MACRO_UNDEFINED };

typedef struct {
    const char *macro;
    int state;
} Condition;

static int get_macro_state(GHashTable *macro_states, const char *macro) {
    return GPOINTER_TO_INT(g_hash_table_lookup(macro_states, macro));
}

// Lists the conditions under which branch `target` is active. Returns their count, or -1 if
// MAX_CONDITIONS is exceeded.
static int list_conditions(Condition *conditions, const IfdefBranch *branches, int32_t target) {
    int condition_count = 0;
    int step_count = 0;
    for (int32_t taken = target; taken != NO_BRANCH; taken = branches[taken].parent) {
        for (int32_t i = taken; i != NO_BRANCH; i = branches[i].previous) {
            if (step_count++ == MAX_CONDITIONS) {
                return -1;
            }
            if (branches[i].macro) {
                bool defined = (i == taken) != branches[i].is_negated;
                conditions[condition_count++] =
                    (Condition){branches[i].macro, defined ? MACRO_DEFINED : MACRO_UNDEFINED};
            }
        }
    }
    return condition_count;
}

static void try_activate_branch(GHashTable *macro_states, const IfdefBranch *branches,
                                int32_t target) {
    Condition conditions[MAX_CONDITIONS];
    int condition_count = list_conditions(conditions, branches, target);
    for (int i = 0; i < condition_count; i++) {
        int state = get_macro_state(macro_states, conditions[i].macro);
        if (state != MACRO_UNDECIDED && state != conditions[i].state) {
            return;
        }
    }
    for (int i = 0; i < condition_count; i++) {
        g_hash_table_insert(macro_states, (char *)conditions[i].macro,
                            GINT_TO_POINTER(conditions[i].state));
    }
}

// A macro that is not in `macro_states` has its value in `condition_values`, or is undefined if
// that is NULL.
static bool *evaluate_branches(const IfdefBranch *branches, int32_t branch_count,
                               GHashTable *macro_states, const bool *condition_values) {
    bool *active = g_new0(bool, branch_count + 1);
    g_autofree bool *chain_taken =
        g_new0(bool, branch_count + 1); // this or an earlier branch is taken
    for (int32_t i = 0; i < branch_count; i++) {
        const IfdefBranch *branch = &branches[i];
        int state = branch->macro ? get_macro_state(macro_states, branch->macro) : MACRO_UNDECIDED;
        bool is_defined = state == MACRO_UNDECIDED ? condition_values && condition_values[i]
                                                   : state == MACRO_DEFINED;
        bool condition_holds = !branch->macro || is_defined != branch->is_negated;
        bool earlier_taken = branch->previous != NO_BRANCH && chain_taken[branch->previous];
        chain_taken[i] = condition_holds || earlier_taken;
        active[i] = condition_holds && !earlier_taken &&
                    (branch->parent == NO_BRANCH || active[branch->parent]);
    }
    return active;
}

static bool *build_next_configuration(const IfdefBranch *branches, int32_t branch_count,
                                      const bool *covered) {
    g_autoptr(GHashTable) macro_states = g_hash_table_new(g_str_hash, g_str_equal);
    for (int32_t i = 0; i < branch_count; i++) {
        if (!covered[i]) {
            try_activate_branch(macro_states, branches, i);
        }
    }
    return evaluate_branches(branches, branch_count, macro_states, NULL);
}

// Activates all uncovered branches and their ancestors at once. Returns NULL if all are covered.
static bool *build_remainder_configuration(const IfdefBranch *branches, int32_t branch_count,
                                           const bool *covered) {
    g_autofree bool *active = g_new0(bool, branch_count + 1);
    bool any_active = false;
    for (int32_t i = branch_count - 1; i >= 0; i--) {
        active[i] |= !covered[i];
        any_active |= active[i];
        if (active[i] && branches[i].parent != NO_BRANCH) {
            active[branches[i].parent] = true;
        }
    }
    return any_active ? g_steal_pointer(&active) : NULL;
}

GPtrArray *ifdef_select_configurations(const LexedFile *lexed) {
    const IfdefBranch *branches = (const IfdefBranch *)lexed->branches->data;
    int32_t branch_count = (int32_t)lexed->branches->len;
    GPtrArray *configurations = g_ptr_array_new_with_free_func(g_free);
    g_autofree bool *covered = g_new0(bool, branch_count + 1);
    for (int32_t i = 0; i < branch_count; i++) {
        covered[i] = branches[i].is_empty;
    }
    while (configurations->len < MAX_CONFIGURATIONS) {
        g_autofree bool *active = build_next_configuration(branches, branch_count, covered);
        bool adds_coverage = configurations->len == 0;
        for (int32_t i = 0; i < branch_count; i++) {
            adds_coverage |= active[i] && !covered[i];
            covered[i] |= active[i];
        }
        if (!adds_coverage) {
            break;
        }
        g_ptr_array_add(configurations, g_steal_pointer(&active));
    }
    bool *remainder = build_remainder_configuration(branches, branch_count, covered);
    if (remainder) {
        g_ptr_array_add(configurations, remainder);
    }
    return configurations;
}

bool *ifdef_activate_branch(bool *is_excluded, const LexedFile *lexed, int32_t target,
                            const bool *condition_values) {
    const IfdefBranch *branches = (const IfdefBranch *)lexed->branches->data;
    int32_t branch_count = (int32_t)lexed->branches->len;
    g_autoptr(GHashTable) macro_states = g_hash_table_new(g_str_hash, g_str_equal);
    try_activate_branch(macro_states, branches, target);
    bool *active = evaluate_branches(branches, branch_count, macro_states, condition_values);
    // The conditions contradict each other if a `define lies between them, so force the path.
    *is_excluded = false;
    for (int32_t taken = target; taken != NO_BRANCH; taken = branches[taken].parent) {
        for (int32_t i = taken; i != NO_BRANCH; i = branches[i].previous) {
            active[i] = i == taken;
            *is_excluded |= condition_values[i] && active[i] == branches[i].is_negated;
        }
    }
    for (int32_t i = 0; i < branch_count; i++) {
        active[i] &= branches[i].parent == NO_BRANCH || active[branches[i].parent];
    }
    return active;
}
