#include "trojan/branches.h"

#include <math.h>
#include <string.h>

constexpr int MAX_BITS = 128;

// Branch statistics of a condition or guard cell.
typedef struct {
    double probabilities[2]; // of false and of true; both are stored to avoid cancellation in 1 - p
    float input_bits;        // number of bits read
    bool is_controlled;
    float effective_bits, depth;
    float min_child_bits; // minimum `probability` among its child branches
    uint32_t max_width;   // maximum width of the signals assigned directly under it
} BranchStats;

static bool is_branch(const Cell *cell) {
    return cell->type == CELL_GUARD && !cell->is_merged && !cell->is_reset && !cell->is_edge;
}

static float convert_to_bits(double probability) {
    return (float)MIN(-log2(probability), MAX_BITS);
}

static void compute_leaf_stats(BranchStats *cell_stats, const Circuit *circuit, uint32_t index) {
    const Cell *cell = circuit_get_cell(circuit, index);
    cell_stats->input_bits = cell->type == CELL_CONSTANT ? 0 : (float)MAX(cell->width, 1);
    FOR_EACH_OPERAND(drive, circuit, index) {
        cell_stats->is_controlled |=
            is_branch(circuit_get_cell(circuit, circuit_get_operand(circuit, drive, 0)));
    }
}

// Assumes that the input bits of a condition are independent and uniformly distributed.
static void compute_operator_stats(BranchStats *stats, const Circuit *circuit, uint32_t index) {
    const Cell *cell = circuit_get_cell(circuit, index);
    BranchStats *cell_stats = &stats[index];
    bool is_and = cell->type == OPERATOR_LOGICAL_AND;
    double p_all = 1;     // P(all operands are true), or for an OR, P(all are false)
    double p_not_all = 0; // the complement
    float max_width = 1;
    FOR_EACH_OPERAND(operand, circuit, index) {
        p_not_all += p_all * stats[operand].probabilities[!is_and];
        p_all *= stats[operand].probabilities[is_and];
        cell_stats->input_bits += stats[operand].input_bits;
        cell_stats->is_controlled |= stats[operand].is_controlled;
        max_width = MAX(max_width, stats[operand].input_bits);
    }
    if (cell->type == OPERATOR_BIT_SELECT || cell->type == OPERATOR_RANGE_SELECT ||
        cell->type == OPERATOR_MEMBER_ACCESS) {
        cell_stats->input_bits = (float)MAX(cell->width, 1);
    } else if (is_and || cell->type == OPERATOR_LOGICAL_OR || cell->type == OPERATOR_LOGICAL_NOT) {
        bool truth = cell->type != OPERATOR_LOGICAL_OR;
        cell_stats->probabilities[truth] = p_all;
        cell_stats->probabilities[!truth] = p_not_all;
    } else if (cell->type == OPERATOR_EQUAL || cell->type == OPERATOR_REDUCE_AND ||
               cell->type == OPERATOR_REDUCE_OR) {
        bool truth = cell->type != OPERATOR_REDUCE_OR;
        cell_stats->probabilities[truth] = exp2(-(double)MIN(max_width, MAX_BITS));
        cell_stats->probabilities[!truth] = 1 - cell_stats->probabilities[truth];
    }
}

static void compute_guard_stats(BranchStats *stats, const Circuit *circuit, uint32_t index) {
    BranchStats *outer = &stats[circuit_get_operand(circuit, index, 0)];
    bool is_counted = is_branch(circuit_get_cell(circuit, index));
    float branch_bits =
        is_counted
            ? convert_to_bits(stats[circuit_get_operand(circuit, index, 1)].probabilities[true])
            : 0;
    stats[index].effective_bits = MIN(outer->effective_bits + branch_bits, MAX_BITS);
    stats[index].depth = outer->depth + (float)is_counted;
    outer->min_child_bits =
        is_counted ? MIN(outer->min_child_bits, branch_bits) : outer->min_child_bits;
}

static BranchStats *compute_branch_stats(const Circuit *circuit) {
    BranchStats *stats = g_new(BranchStats, circuit->cells->len);
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        stats[i] = (BranchStats){{0.5, 0.5}, .min_child_bits = MAX_BITS};
        uint8_t type = circuit_get_cell(circuit, i)->type;
        if (type == CELL_SIGNAL || type == CELL_CONSTANT) {
            compute_leaf_stats(&stats[i], circuit, i);
        }
    }
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        const Cell *cell = circuit_get_cell(circuit, i);
        if (cell->is_merged) {
            continue;
        }
        if (cell->type == CELL_GUARD) {
            compute_guard_stats(stats, circuit, i);
        } else if (cell->type == CELL_DRIVE) {
            uint32_t *max_width = &stats[circuit_get_operand(circuit, i, 0)].max_width;
            *max_width = MAX(*max_width, circuit_get_cell(circuit, cell->target)->width);
        } else if (cell->type < OPERATOR_END) {
            compute_operator_stats(stats, circuit, i);
        }
    }
    return stats;
}

GArray *branches_find(const Circuit *circuit) {
    g_autofree BranchStats *stats = compute_branch_stats(circuit);
    GArray *branches = ARRAY_NEW(Branch);
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        if (!is_branch(circuit_get_cell(circuit, i))) {
            continue;
        }
        uint32_t outer = circuit_get_operand(circuit, i, 0);
        const BranchStats *condition = &stats[circuit_get_operand(circuit, i, 1)];
        float probability = convert_to_bits(condition->probabilities[true]);
        // A top-level branch shares its guard with all other processes, so its only sibling is its
        // `else`.
        float min_sibling_bits =
            outer == UNGUARDED ? MIN(probability, convert_to_bits(condition->probabilities[false]))
                               : stats[outer].min_child_bits;
        Branch branch = {probability,
                         stats[i].effective_bits,
                         probability - min_sibling_bits,
                         condition->is_controlled,
                         log2f(MAX(condition->input_bits, 1) / (float)MAX(stats[i].max_width, 1)),
                         stats[i].depth};
        array_push(branches, &branch);
    }
    return branches;
}

void branches_summarize(float *features, const GArray *branches) {
    memset(features, 0, BRANCH_FEATURE_COUNT * sizeof *features);
    const float *values = (const float *)branches->data;
    for (int metric = 0; metric < BRANCH_METRIC_COUNT && branches->len > 0; metric++) {
        double sum = 0;
        double sum_squares = 0;
        double minimum = INFINITY;
        double maximum = -INFINITY;
        for (size_t i = 0; i < branches->len; i++) {
            double value = values[i * BRANCH_METRIC_COUNT + metric];
            // Signed log transform, so that a 128-bit match does not dominate the statistics.
            value = copysign(log2(1 + fabs(value)), value);
            sum += value;
            sum_squares += value * value;
            minimum = MIN(minimum, value);
            maximum = MAX(maximum, value);
        }
        double mean = sum / branches->len;
        float *summary = features + metric * BRANCH_STATISTIC_COUNT;
        summary[0] = (float)mean;
        summary[1] = (float)sqrt(MAX(0, sum_squares / branches->len - mean * mean));
        summary[2] = (float)minimum;
        summary[3] = (float)maximum;
    }
    features[BRANCH_FEATURE_COUNT - 1] = log2f(1.0f + (float)branches->len);
}
