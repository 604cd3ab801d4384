#include "datasets/tabular/split.h"

typedef struct {
    int row_count;
    int label, vote_margin; // Boyer-Moore majority vote
    bool is_held_out;
} RowGroup;

typedef struct {
    double row_count, holdout_row_count;
    int group_count, holdout_group_count;
} Stratum;

static int32_t get_group_id(const GArray *rows, guint i, const int32_t *group_ids) {
    int32_t row = g_array_index(rows, int32_t, i);
    return group_ids ? group_ids[row] : row;
}

static void add_label_vote(RowGroup *group, int label) {
    group->label = group->vote_margin == 0 ? label : group->label;
    group->vote_margin += group->label == label ? 1 : -1;
    group->row_count++;
}

static void hold_out_group(RowGroup *group, Stratum *stratum) {
    group->is_held_out = true;
    stratum->holdout_row_count += group->row_count;
    stratum->holdout_group_count++;
}

// A group is held out if that brings its class closer to `fraction`. If no group does, the smallest
// is.
static void select_holdout_groups(RowGroup *row_groups, const GArray *order, int class_count,
                                  double fraction) {
    g_autofree Stratum *strata = g_new0(Stratum, class_count);
    g_autofree RowGroup **smallest = g_new0(RowGroup *, class_count);
    for (guint i = 0; i < order->len; i++) {
        RowGroup *group = &row_groups[g_array_index(order, int32_t, i)];
        strata[group->label].row_count += group->row_count;
        strata[group->label].group_count++;
        if (!smallest[group->label] || group->row_count < smallest[group->label]->row_count) {
            smallest[group->label] = group;
        }
    }
    for (guint i = 0; i < order->len; i++) {
        RowGroup *group = &row_groups[g_array_index(order, int32_t, i)];
        Stratum *stratum = &strata[group->label];
        if (stratum->holdout_row_count + group->row_count / 2.0 <= fraction * stratum->row_count &&
            stratum->holdout_group_count + 1 < stratum->group_count) {
            hold_out_group(group, stratum);
        }
    }
    for (int label = 0; fraction > 0 && label < class_count; label++) {
        if (smallest[label] && strata[label].holdout_group_count == 0 &&
            strata[label].group_count > 1) {
            hold_out_group(smallest[label], &strata[label]);
        }
    }
}

void split_hold_out(GArray *holdout_rows, GArray *rows, const Samples *samples,
                    const int32_t *group_ids, double fraction, Random random) {
    g_autofree RowGroup *row_groups = g_new0(RowGroup, samples->row_count);
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(int32_t));
    for (guint i = 0; i < rows->len; i++) {
        int32_t group = get_group_id(rows, i, group_ids);
        if (row_groups[group].row_count == 0) {
            g_array_append_val(order, group);
        }
        add_label_vote(&row_groups[group], samples->classes[g_array_index(rows, int32_t, i)]);
    }
    random_shuffle(&random, (int32_t *)order->data, order->len);
    select_holdout_groups(row_groups, order, samples->class_count, fraction);

    guint kept_count = 0;
    for (guint i = 0; i < rows->len; i++) {
        int32_t row = g_array_index(rows, int32_t, i);
        if (row_groups[get_group_id(rows, i, group_ids)].is_held_out) {
            g_array_append_val(holdout_rows, row);
        } else {
            g_array_index(rows, int32_t, kept_count++) = row;
        }
    }
    g_array_set_size(rows, kept_count);
}
