#include "trainer/batches.h"

#include <string.h>

Batches *batches_new(const uint32_t *group_ids, int item_count, int batch_size,
                     BatchSizing sizing) {
    Batches *batches = g_new0(Batches, 1);
    batches->count = (item_count + batch_size - 1) / batch_size;
    batches->fixed_size = sizing == BATCHES_FIXED ? batch_size : 0;
    batches->groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GHashTable) groups_by_id = g_hash_table_new(NULL, NULL);
    for (int32_t item = 0; item < item_count; item++) {
        gpointer key = GUINT_TO_POINTER(group_ids ? group_ids[item] : (uint32_t)item);
        GArray *members = g_hash_table_lookup(groups_by_id, key);
        if (!members) {
            members = g_array_new(FALSE, FALSE, sizeof(int32_t));
            g_hash_table_insert(groups_by_id, key, members);
            g_ptr_array_add(batches->groups, members);
        }
        g_array_append_val(members, item);
        if (sizing == BATCHES_BALANCED) {
            batches->count = MAX(batches->count, (int)members->len);
        } else if ((int)members->len == batches->count) {
            g_hash_table_remove(groups_by_id, key); // further items start another group
        }
    }
    batches->offsets = g_new0(int32_t, batches->count + 1);
    batches->items = g_new(int32_t, item_count);
    return batches;
}

void batches_free(Batches *batches) {
    g_ptr_array_unref(batches->groups);
    g_free(batches->offsets);
    g_free(batches->items);
    g_free(batches);
}

static int32_t *make_index_range(int count) {
    int32_t *indices = g_new(int32_t, count);
    for (int32_t i = 0; i < count; i++) {
        indices[i] = i;
    }
    return indices;
}

// Batches are sampled without replacement from `pool`, which is refilled only when empty, so their
// sizes stay balanced. No group is larger than batch_count, so `pool` always contains a batch
// without an item of the current group.
void batches_shuffle(Batches *batches, Random random) {
    int batch_count = batches->count;
    int group_count = (int)batches->groups->len;
    g_autofree int32_t *order = make_index_range(group_count);
    g_autofree int32_t *pool = make_index_range(batch_count);
    g_autofree int32_t *last_group = g_new0(int32_t, batch_count); // index in `order`, plus 1
    g_autoptr(GArray) assignments =
        g_array_new(FALSE, FALSE, 2 * sizeof(int32_t)); // (item, batch) pairs
    random_shuffle(&random, order, (size_t)group_count);
    memset(batches->offsets, 0, (batch_count + 1) * sizeof(int32_t));

    int remaining_count = batch_count;
    for (int32_t group = 0; group < group_count; group++) {
        const GArray *members = batches->groups->pdata[order[group]];
        for (guint i = 0; i < members->len; i++) {
            int slot = (int)random_below(&random, (uint32_t)remaining_count);
            while (last_group[pool[slot]] == group + 1) {
                slot = (slot + 1) % remaining_count;
            }
            int32_t batch = pool[slot];
            pool[slot] = pool[remaining_count - 1];
            pool[remaining_count - 1] = batch;
            remaining_count = remaining_count > 1 ? remaining_count - 1 : batch_count;
            last_group[batch] = group + 1;
            batches->offsets[batch + 1]++;
            g_array_append_vals(assignments, (int32_t[]){g_array_index(members, int32_t, i), batch},
                                1);
        }
    }

    for (int batch = 0; batch < batch_count; batch++) {
        batches->offsets[batch + 1] += batches->offsets[batch];
    }
    g_autofree int32_t *write_offsets =
        g_memdup2(batches->offsets, (batch_count + 1) * sizeof(int32_t));
    const int32_t *entries = (const int32_t *)assignments->data;
    for (size_t i = 0; i < assignments->len; i++) {
        batches->items[write_offsets[entries[2 * i + 1]]++] = entries[2 * i];
    }
    for (int batch = 1; batches->fixed_size > 0 && batch < batch_count; batch++) {
        batches->offsets[batch] = batch * batches->fixed_size;
    }
}
