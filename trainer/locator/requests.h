// Subsets of a dataset's requests: splits and the holdout.
#pragma once

#include "datasets/shards/dataset.h"

// A set of requests, grouped by snapshot so that each snapshot is processed once for all of its
// requests.
typedef struct {
    uint32_t *requests; // [count] indices of dataset requests, sorted by snapshot
    uint32_t *offsets;  // [group_count + 1]
    uint32_t count, group_count;
} RequestSet;

// `selected` has one entry per request of the dataset.
RequestSet request_set_new(const DatasetSummary *summary, const bool *selected);
// Returns the requests of the splits in the bit mask `splits` (1 << Split).
RequestSet request_set_from_splits(const DatasetSummary *summary, unsigned splits);
void request_set_clear(RequestSet *set);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RequestSet, request_set_clear)

uint32_t request_set_get_snapshot(const RequestSet *set, const DatasetSummary *summary,
                                  uint32_t group_index);

// Splits the training requests between the encoders and the router, which must train on scores of
// requests that the encoders never saw. The router gets the IPs in `ips` (NULL-terminated); if that
// is empty, whole IPs that make up about `fraction` of the requests, or else the newest `fraction`.
// The split does not depend on the seed.
Status requests_split_holdout(RequestSet *encoder_requests, RequestSet *router_requests,
                              const DatasetSummary *summary, double fraction, char *const *ips);
