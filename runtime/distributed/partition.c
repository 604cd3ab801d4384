// Work partitioning, all-gather and consistency checks, built on the communicator's collectives.
#include "runtime/distributed/communicator.h"

#include <string.h>

Status comm_all_gather(Communicator *comm, GString *text) {
    g_autofree uint64_t *lengths = g_new0(uint64_t, comm->size);
    lengths[comm->rank] = text->len;
    TRY(comm_all_reduce_or(comm, lengths, comm->size * sizeof *lengths));
    size_t start = 0;
    size_t total = 0;
    for (int rank = 0; rank < comm->size; rank++) {
        start += rank < comm->rank ? lengths[rank] : 0;
        total += lengths[rank];
    }
    g_autofree char *gathered = g_malloc0(total + 1);
    memcpy(gathered + start, text->str, text->len);
    TRY(comm_all_reduce_or(comm, gathered, total));
    g_string_append_len(g_string_truncate(text, 0), gathered, (gssize)total);
    return STATUS_OK;
}

// Appends to `out` a line that describes the first property that differs, if any.
static void append_first_difference(GString *out, int rank, const json_t *local_properties,
                                    json_t *root_properties) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(root_properties, key, value) {
        g_autofree char *local_value = json_to_string(json_object_get(local_properties, key));
        g_autofree char *root_value = json_to_string(value);
        if (!g_str_equal(local_value, root_value)) {
            g_string_append_printf(out, "%s is %s on rank 0, but %s on rank %d\n", key, root_value,
                                   local_value, rank);
            return;
        }
    }
}

Status comm_check_consistent(Communicator *comm, json_t *properties) {
    g_autoptr(json_t) local_properties = properties;
    g_autoptr(GString) text = g_string_new(NULL);
    if (comm_is_root(comm)) {
        json_append_line(text, local_properties);
    }
    TRY(comm_all_gather(comm, text));
    g_autoptr(json_t) root_properties = json_loads(text->str, 0, NULL);
    append_first_difference(g_string_truncate(text, 0), comm->rank, local_properties,
                            root_properties);
    TRY(comm_all_gather(comm, text));
    if (text->len > 0) {
        return error_input("the ranks differ: %.*s", (int)strcspn(text->str, "\n"), text->str);
    }
    return STATUS_OK;
}

static gint compare_cost_descending(gconstpointer a, gconstpointer b, gpointer data) {
    const uint32_t *costs = data;
    uint32_t first = costs[*(const int32_t *)a];
    uint32_t second = costs[*(const int32_t *)b];
    return (first < second) - (first > second);
}

// Greedy longest-processing-time scheduling: the costliest remaining item goes to the least loaded
// rank.
GArray *partition_by_cost(const Communicator *comm, const uint32_t *costs, int count) {
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(int32_t));
    for (int32_t item = 0; item < count; item++) {
        g_array_append_val(order, item);
    }
    g_array_sort_with_data(order, compare_cost_descending, (gpointer)costs);

    g_autofree uint64_t *loads = g_new0(uint64_t, comm->size);
    g_autofree bool *is_local = g_new0(bool, count + 1);
    for (int i = 0; i < count; i++) {
        int32_t item = g_array_index(order, int32_t, i);
        int least_loaded = 0;
        for (int rank = 1; rank < comm->size; rank++) {
            least_loaded = loads[rank] < loads[least_loaded] ? rank : least_loaded;
        }
        loads[least_loaded] += (uint64_t)costs[item] + 1;
        is_local[item] = least_loaded == comm->rank;
    }

    GArray *local_items = g_array_new(FALSE, FALSE, sizeof(int32_t));
    for (int32_t item = 0; item < count; item++) {
        if (is_local[item]) {
            g_array_append_val(local_items, item);
        }
    }
    return local_items;
}
