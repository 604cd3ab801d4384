// Clean designs and ordinary commits from Git repositories.
#pragma once

#include "base/random.h"
#include "datasets/mining/repository.h"

typedef struct {
    char *name, *revision;
    GStrv paths; // each is one design
    Repository *repository;
} HostProject;

// `specification` is NAME@REVISION:PATH, where PATH may have {a,b} lists, and `root`/NAME is a
// repository. The caller clears `project` afterwards, even on failure.
Status host_project_open(HostProject *project, const char *root, const char *specification);
void host_project_clear(HostProject *project);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HostProject, host_project_clear)

// Returns the SourceFiles of `tree` that are neither test code nor vendored.
GArray *host_list_design_files(const SourceTree *tree);

enum { COMMIT_ID_SIZE = 41 };

typedef struct {
    char id[COMMIT_ID_SIZE], parent_id[COMMIT_ID_SIZE];
    const char *path; // the first of the project's paths in which it changes a design file
} HostCommit;

// Appends up to `count` HostCommits of the project's recent history, without merges. They come in
// runs of neighbors, which share most of their files.
Status host_project_sample_commits(GArray *commits, const HostProject *project, int count,
                                   Random random);
