// Assigns requests to the training, validation and test splits.
#pragma once

#include "datasets/mining/ip_origins.h"
#include "datasets/mining/settings.h"
#include "datasets/shards/dataset.h"

// Rejects contradictory settings, before any work is done.
Status splits_validate_settings(const SplitSettings *settings);

// Sets the split of each of `requests`, which are oldest first, and sets *used_method. Unless
// `settings` names the held-out IPs, those of one origin stay in one split.
Status splits_assign(SplitMethod *used_method, Request *requests, uint32_t request_count,
                     const IpOrigins *origins, const SplitSettings *settings);

typedef struct {
    Request *requests;
    uint32_t count;
    const uint32_t *preceding_block_counts; // [count]: the block requests up to the same change
    const IpOrigins *origins;               // by the site snapshots
} SiteRequests;

// Gives each site request the split that splits_assign gave to the block requests of its IP or
// time.
void splits_assign_sites(const SiteRequests *sites, const Request *block_requests,
                         uint32_t block_request_count, SplitMethod method,
                         const SplitSettings *settings);

// Moves each training site request that has a held-out one's commit or change hash to SPLIT_COUNT,
// and returns their count.
uint32_t splits_omit_leaked_requests(Request *requests, uint32_t request_count);
