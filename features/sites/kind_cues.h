// Words with which a request names a kind of code, such as "port" or "assertion".
#pragma once

#include "features/sites/site_query.h"

typedef enum { CUE_RESET, CUE_CLOCKED, CUE_CONDITIONAL, CUE_VERIFICATION, CUE_FLAG_COUNT } FlagCue;

enum { INTENT_COUNT = 8 }; // to add, to remove, to fix, and so on

// Each value is the greatest salience of a word for that kind, flag or intent, or 0.
typedef struct {
    float kinds[ITEM_KIND_COUNT], flags[CUE_FLAG_COUNT], intents[INTENT_COUNT];
} KindCues;

KindCues kind_cues_find(const SiteQuery *query);
