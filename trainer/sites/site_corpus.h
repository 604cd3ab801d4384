// The site requests of one or more datasets, each with the index of its files.
#pragma once

#include "datasets/shards/dataset.h"
#include "features/sites/site_index.h"

typedef struct {
    char *name; // its directory's basename
    Dataset *dataset;
} Project;

typedef struct {
    Project *projects; // sorted by name
    uint32_t count;
    char *hash;
} SiteCorpus;

// `path` is a dataset, or a directory of datasets.
Status site_corpus_open(SiteCorpus **out, const char *path);
void site_corpus_close(SiteCorpus *corpus);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SiteCorpus, site_corpus_close)

typedef struct {
    const Project *project;
    const Request *request;
    const SiteIndex *index; // its files are those of the request's hunks
} SiteRequest;

typedef Status (*SiteRequestVisitor)(void *state, const SiteRequest *request);

// Visits the requests of `split`, oldest first. If there are more than `max_count`, and that is not
// 0, it visits that many, evenly spaced.
Status project_visit_requests(const Project *project, Split split, uint32_t max_count,
                              SiteRequestVisitor visit, void *state);
