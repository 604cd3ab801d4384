#include "rtl/graph/exclusion.h"

static uint32_t link_branch(uint32_t first_branch, uint32_t branch) {
    return branch == UNCONDITIONAL ? UNCONDITIONAL : first_branch + branch;
}

void exclusion_table_init(ExclusionTable *table, const Linker *linker) {
    GArray *branches = ARRAY_NEW(BranchCondition);
    *table = (ExclusionTable){linker, .first_branches = g_new(uint32_t, linker->unit_count)};
    for (uint32_t i = 0; i < linker->unit_count; i++) {
        const GArray *local = linker->units[i].unit->symbols.branches;
        uint32_t first = table->first_branches[i] = branches->len;
        for (guint j = 0; j < local->len; j++) {
            BranchCondition branch = g_array_index(local, BranchCondition, j);
            array_push(branches, &(BranchCondition){link_branch(first, branch.parent),
                                                    first + branch.selector, branch.choice});
        }
    }
    table->choices = g_new0(uint32_t, branches->len);
    table->branches = (BranchCondition *)g_array_free(branches, FALSE);
}

void exclusion_table_clear(ExclusionTable *table) {
    g_free(table->first_branches);
    g_free(table->branches);
    g_free(table->choices);
}

BranchSet exclusion_link_branches(const ExclusionTable *table, const LinkedUnit *unit,
                                  BranchSet branches) {
    for (int kind = 0; kind < BRANCH_KIND_COUNT; kind++) {
        branches.ids[kind] =
            link_branch(table->first_branches[unit - table->linker->units], branches.ids[kind]);
    }
    return branches;
}

bool exclusion_is_exclusive(const ExclusionTable *table, const LinkedUnit *unit, uint32_t first,
                            uint32_t second) {
    if (first == UNCONDITIONAL || second == UNCONDITIONAL || first == second) {
        return false;
    }
    const BranchCondition *branches = table->branches;
    int64_t step_count = 0;
    for (uint32_t i = first; i != UNCONDITIONAL; i = branches[i].parent, step_count++) {
        table->choices[branches[i].selector] = branches[i].choice + 1;
    }
    bool is_exclusive = false;
    for (uint32_t i = second; i != UNCONDITIONAL; i = branches[i].parent, step_count++) {
        uint32_t choice = table->choices[branches[i].selector];
        is_exclusive |= choice && choice != branches[i].choice + 1;
    }
    for (uint32_t i = first; i != UNCONDITIONAL; i = branches[i].parent) {
        table->choices[branches[i].selector] = 0;
    }
    linker_consume_budget(table->linker, unit, step_count / 4);
    return is_exclusive;
}
