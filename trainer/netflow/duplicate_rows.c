#include "trainer/netflow/duplicate_rows.h"

#include <xxhash.h>

static gpointer hash_row(const Samples *samples, int row) {
    return GSIZE_TO_POINTER(
        XXH3_64bits(samples_get_row(samples, row), sizeof(float) * samples->column_count));
}

int32_t *duplicate_rows_find_first(const Samples *samples) {
    int32_t *first_rows = g_new(int32_t, samples->row_count);
    g_autoptr(GHashTable) rows_by_hash = g_hash_table_new(NULL, NULL);
    for (int row = 0; row < samples->row_count; row++) {
        gpointer hash = hash_row(samples, row);
        gpointer first_row = NULL;
        if (!g_hash_table_lookup_extended(rows_by_hash, hash, NULL, &first_row)) {
            first_row = GINT_TO_POINTER(row);
            g_hash_table_insert(rows_by_hash, hash, first_row);
        }
        first_rows[row] = GPOINTER_TO_INT(first_row);
    }
    return first_rows;
}

guint duplicate_rows_remove(GArray *holdout_rows, const GArray *training_rows,
                            const int32_t *first_rows, int row_count) {
    g_autofree bool *is_trained = g_new0(bool, row_count);
    for (guint i = 0; i < training_rows->len; i++) {
        is_trained[first_rows[g_array_index(training_rows, int32_t, i)]] = true;
    }
    guint kept_count = 0;
    for (guint i = 0; i < holdout_rows->len; i++) {
        int32_t row = g_array_index(holdout_rows, int32_t, i);
        g_array_index(holdout_rows, int32_t, kept_count) = row;
        kept_count += !is_trained[first_rows[row]];
    }
    guint removed_count = holdout_rows->len - kept_count;
    g_array_set_size(holdout_rows, kept_count);
    return removed_count;
}

double duplicate_rows_compute_fraction(const Samples *test, const Samples *training) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (int row = 0; row < training->row_count; row++) {
        g_hash_table_add(seen, hash_row(training, row));
    }
    double duplicate_count = 0;
    for (int row = 0; row < test->row_count; row++) {
        duplicate_count += g_hash_table_contains(seen, hash_row(test, row));
    }
    return duplicate_count / test->row_count;
}
