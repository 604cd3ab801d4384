// The evidence of the groups that an item belongs to: its paragraph, and its outermost statement.
#pragma once

#include "features/sites/site_evidence.h"

typedef enum { GROUP_PARAGRAPH, GROUP_STATEMENT, GROUP_KIND_COUNT } GroupKind;
enum { GROUP_FEATURE_COUNT = 8 };

typedef struct ItemGroups ItemGroups;

// Groups the items of one file. Borrows `evidence`.
ItemGroups *item_groups_new(const SiteEvidence *evidence, uint32_t file);
void item_groups_free(ItemGroups *groups);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ItemGroups, item_groups_free)

// Fills `values` [GROUP_FEATURE_COUNT], each in about [0, 2]. `item` is an index within the file.
void item_groups_get_features(float *values, const ItemGroups *groups, GroupKind kind,
                              uint32_t item);
