#include "features/sites/item_groups.h"

#include <math.h>

typedef struct {
    uint32_t first, count;
    WordMask words, defined_words;
    float coverage, quoted, bigrams; // the maxima of those channels
} Group;

struct ItemGroups {
    const SiteEvidence *evidence;
    GArray *groups;    // of Group
    uint32_t *indices; // [item_count, GROUP_KIND_COUNT]: into `groups`
};

ItemGroups *item_groups_new(const SiteEvidence *evidence, uint32_t file) {
    const IndexedSource *source = &evidence->index->files[file];
    uint32_t count = source->content.sizes.item_count;
    ItemGroups *groups = g_new(ItemGroups, 1);
    *groups = (ItemGroups){evidence, g_array_new(FALSE, FALSE, sizeof(Group)),
                           g_new(uint32_t, (size_t)count *GROUP_KIND_COUNT)};
    uint32_t current[GROUP_KIND_COUNT] = {0};
    for (uint32_t i = 0; i < count; i++) {
        const Item *item = &source->content.items[i];
        const ItemWords *words = &evidence->item_words[source->first_item + i];
        const float *channels = evidence->channels[source->first_item + i].values;
        bool starts_group[] = {item->flags & ITEM_STARTS_PARAGRAPH,
                               item->parent == ITEM_NO_PARENT ||
                                   (item->kind == ITEM_ALWAYS || item->kind == ITEM_INSTANCE)};
        for (GroupKind kind = 0; kind < GROUP_KIND_COUNT; kind++) {
            if (i == 0 || starts_group[kind]) {
                current[kind] =
                    g_array_append_vals(groups->groups, &(Group){.first = i}, 1)->len - 1;
            }
            Group *group = &g_array_index(groups->groups, Group, current[kind]);
            groups->indices[(size_t)i * GROUP_KIND_COUNT + kind] = current[kind];
            group->count++;
            group->words |= words->code | words->comment;
            group->defined_words |= words->defined;
            group->coverage = MAX(group->coverage, channels[CHANNEL_COVERAGE]);
            group->quoted = MAX(group->quoted, channels[CHANNEL_QUOTED]);
            group->bigrams = MAX(group->bigrams, channels[CHANNEL_BIGRAMS]);
        }
    }
    return groups;
}

void item_groups_free(ItemGroups *groups) {
    g_array_unref(groups->groups);
    g_free(groups->indices);
    g_free(groups);
}

void item_groups_get_features(float *values, const ItemGroups *groups, GroupKind kind,
                              uint32_t item) {
    const SiteQuery *query = groups->evidence->query;
    const float *maxima = groups->evidence->maxima.values;
    Group group = g_array_index(groups->groups, Group,
                                groups->indices[(size_t)item * GROUP_KIND_COUNT + kind]);
    float features[GROUP_FEATURE_COUNT] = {
        logf((float)group.count) / 2,
        2 * (float)(item - group.first + 1) / (float)group.count,
        site_query_sum_weights(query, group.words) / (maxima[CHANNEL_CONTEXT] + 1) * 1.5f,
        site_query_sum_weights(query, group.words & query->subject) /
            (maxima[CHANNEL_SUBJECT] + 1) * 1.5f,
        site_query_sum_weights(query, group.defined_words) / (maxima[CHANNEL_DEFINED] + 1) * 1.5f,
        2 * group.coverage,
        2 * group.quoted,
        2 * group.bigrams};
    memcpy(values, features, sizeof features);
}
