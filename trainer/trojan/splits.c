#include "trainer/trojan/splits.h"

#include "rtl/symbols/index_map.h"
#include "rtl/syntax/syntax.h"

#include <string.h>

static GPtrArray *allocate_splits(guint split_count) {
    GPtrArray *splits = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    while (splits->len < split_count) {
        g_ptr_array_add(splits, g_ptr_array_new());
    }
    return splits;
}

typedef struct {
    LabeledDesign *design;
    uint64_t shuffle_key; // equal for all designs of a group
} SplitEntry;

static int compare_split_entries(const void *first, const void *second) {
    const SplitEntry *a = first;
    const SplitEntry *b = second;
    int order = a->design->is_infected - b->design->is_infected;
    order = order ? order : strcmp(a->design->family, b->design->family);
    return order ? order : (a->shuffle_key > b->shuffle_key) - (a->shuffle_key < b->shuffle_key);
}

// Groups are shuffled within each class and family, then each is assigned to the split that is
// furthest below its target fraction of the class.
GPtrArray *split_by_fractions(const GPtrArray *designs, const double *fractions, int split_count,
                              Random random) {
    g_autoptr(GArray) entries = ARRAY_NEW(SplitEntry);
    for (guint i = 0; i < designs->len; i++) {
        LabeledDesign *design = designs->pdata[i];
        Random group_random =
            random_fork(random, name_compute_hash(design->group, strlen(design->group)));
        array_push(entries, &(SplitEntry){design, random_next(&group_random)});
    }
    g_array_sort(entries, compare_split_entries);

    GPtrArray *splits = allocate_splits(split_count);
    g_autofree double *deficits = g_new0(double, 2 * split_count);
    int chosen_index = 0;
    for (guint i = 0; i < entries->len; i++) {
        const SplitEntry *entry = &g_array_index(entries, SplitEntry, i);
        double *deficit = deficits + entry->design->is_infected * split_count;
        bool is_same_group = i > 0 && entry[-1].shuffle_key == entry->shuffle_key;
        for (int split_index = 0; split_index < split_count; split_index++) {
            deficit[split_index] += fractions[split_index];
        }
        for (int split_index = 0; split_index < split_count && !is_same_group; split_index++) {
            chosen_index = split_index == 0 || deficit[split_index] > deficit[chosen_index]
                               ? split_index
                               : chosen_index;
        }
        deficit[chosen_index]--;
        g_ptr_array_add(splits->pdata[chosen_index], entry->design);
    }
    return splits;
}

static GPtrArray *list_trojan_families(const GPtrArray *designs) {
    GPtrArray *families = g_ptr_array_new();
    for (guint i = 0; i < designs->len; i++) {
        const LabeledDesign *design = designs->pdata[i];
        if (design->is_infected &&
            !g_ptr_array_find_with_equal_func(families, design->family, g_str_equal, NULL)) {
            g_ptr_array_add(families, design->family);
        }
    }
    g_ptr_array_sort_values(families, (GCompareFunc)strcmp);
    return families;
}

GPtrArray *split_by_family(const GPtrArray *designs) {
    g_autoptr(GPtrArray) families = list_trojan_families(designs);
    GPtrArray *splits = allocate_splits(families->len);
    g_autoptr(GHashTable) family_splits =
        g_hash_table_new(g_str_hash, g_str_equal); // family or host -> split
    for (guint i = 0; i < families->len; i++) {
        g_hash_table_insert(family_splits, families->pdata[i], splits->pdata[i]);
    }
    guint next_split = 0;
    for (int infected = 1; infected >= 0 && splits->len > 0; infected--) {
        for (guint i = 0; i < designs->len; i++) {
            LabeledDesign *design = designs->pdata[i];
            if (design->is_infected != infected) {
                continue;
            }
            GPtrArray *split = g_hash_table_lookup(family_splits, design->family);
            split = split ? split : splits->pdata[next_split++ % splits->len];
            if (!g_hash_table_contains(family_splits, design->host)) {
                g_hash_table_insert(family_splits, design->host, split);
            }
            g_ptr_array_add(split, design);
        }
    }
    return splits;
}

const char *split_get_family(const GPtrArray *split) {
    return ((const LabeledDesign *)split->pdata[0])->family;
}

GPtrArray *split_merge_except(const GPtrArray *splits, guint excluded_index) {
    GPtrArray *merged = g_ptr_array_new();
    for (guint i = 0; i < splits->len; i++) {
        if (i != excluded_index) {
            g_ptr_array_extend(merged, splits->pdata[i], NULL, NULL);
        }
    }
    return merged;
}

GPtrArray *split_select_role(const GPtrArray *designs, DesignRole role) {
    GPtrArray *selected = g_ptr_array_new();
    for (guint i = 0; i < designs->len; i++) {
        if (((const LabeledDesign *)designs->pdata[i])->role == role) {
            g_ptr_array_add(selected, designs->pdata[i]);
        }
    }
    return selected;
}

GPtrArray *split_concatenate(const GPtrArray *first, const GPtrArray *second) {
    GPtrArray *concatenated = g_ptr_array_new();
    g_ptr_array_extend(concatenated, (GPtrArray *)first, NULL, NULL);
    g_ptr_array_extend(concatenated, (GPtrArray *)second, NULL, NULL);
    return concatenated;
}

guint split_count_infected(const GPtrArray *designs) {
    guint count = 0;
    for (guint i = 0; i < designs->len; i++) {
        count += ((const LabeledDesign *)designs->pdata[i])->is_infected;
    }
    return count;
}
