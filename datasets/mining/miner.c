#include "datasets/mining/miner.h"

#include "base/log.h"
#include "base/parallel.h"
#include "datasets/mining/mining_output.h"
#include "datasets/mining/pipeline.h"
#include "datasets/mining/request_rewriter.h"
#include "datasets/mining/splits.h"

#include <stdlib.h>

// The single writer thread cannot keep up with more mining threads than this.
constexpr guint MAX_DEFAULT_THREADS = 16;

// Parents come before their children, and otherwise older commits first.
static Status list_commits(GArray *ids, Repository *repository, const git_commit *tip,
                           char *const *hidden_revisions) {
    g_autoptr(git_revwalk) walk = NULL;
    TRY(repository_check_result(repository, git_revwalk_new(&walk, repository->git),
                                "the history"));
    git_revwalk_sorting(walk, GIT_SORT_TOPOLOGICAL | GIT_SORT_TIME | GIT_SORT_REVERSE);
    TRY(repository_check_result(repository, git_revwalk_push(walk, git_commit_id(tip)),
                                "the history"));
    for (; *hidden_revisions; hidden_revisions++) {
        g_autoptr(git_commit) commit = NULL;
        TRY(repository_resolve_revision(&commit, repository, *hidden_revisions));
        TRY(repository_check_result(repository, git_revwalk_hide(walk, git_commit_id(commit)),
                                    *hidden_revisions));
    }
    git_oid id;
    int result = 0;
    while ((result = git_revwalk_next(&id, walk)) == 0) {
        g_array_append_val(ids, id);
    }
    return repository_check_result(repository, result == GIT_ITEROVER ? 0 : result,
                                   "part of the history");
}

// Messages also name people other than their own author. A corrupt commit is reported when it is
// mined.
static void collect_names(MessageRules *messages, Repository *repository, const GArray *ids) {
    for (guint i = 0; i < ids->len; i++) {
        g_autoptr(git_commit) commit = NULL;
        if (git_commit_lookup(&commit, repository->git, &g_array_index(ids, git_oid, i)) == 0) {
            const char *encoding = git_commit_message_encoding(commit);
            message_rules_add_name(messages, git_commit_author(commit)->name, encoding);
            message_rules_add_name(messages, git_commit_committer(commit)->name, encoding);
            message_rules_add_trailer_names(messages, git_commit_message(commit), encoding);
        }
    }
}

// Git discovers the repository above a directory, which may not be the intended one.
static void log_mining_scope(Repository *repository, const git_commit *tip) {
    const char *checkout = git_repository_workdir(repository->git);
    g_autofree char *real_path = realpath(repository->path, NULL);
    g_autofree char *input_directory = g_build_filename(real_path ? real_path : "", "/", NULL);
    if (checkout && !g_str_equal(input_directory, checkout) &&
        !g_str_equal(input_directory, git_repository_path(repository->git))) {
        log_info("mining all of %s, which contains %s; set 'paths' to restrict it", checkout,
                 repository->path);
    }
    g_autoptr(git_tree) root = NULL;
    if (git_commit_tree(&root, tip) == 0 && git_tree_entry_byname(root, ".gitmodules")) {
        log_info("submodules are skipped; mine each one's repository separately");
    }
}

// Warns of missing history and objects, and fails if no request was kept.
static Status check_completeness(const FilterCounts *filter_counts, Repository *repository) {
    if (git_repository_is_shallow(repository->git)) {
        log_warning(
            "%s is a shallow clone; 'git fetch --unshallow' fetches the rest of its history",
            repository->path);
    }
    uint32_t missing_count = filter_counts->commit_counts[FILTER_MISSING_OBJECTS];
    if (filter_counts->commit_counts[FILTER_KEPT] + filter_counts->site_counts[FILTER_KEPT] +
            filter_counts->site_counts[FILTER_DUPLICATE] +
            filter_counts->change_counts[FILTER_DUPLICATE] >
        0) {
        if (missing_count > 0) {
            log_warning("files are missing for %u of the commits: %s", missing_count,
                        repository_get_missing_object_hint(repository));
        }
        return STATUS_OK;
    }
    return error_input("%s: no commit yields a request, so nothing was written: %s",
                       repository->path,
                       missing_count > 0 ? repository_get_missing_object_hint(repository)
                                         : "the counts above name the settings that dropped them");
}

Status miner_build_dataset(const char *repository_path, const char *output_directory,
                           const MiningSettings *settings, const DuplicateIndex *known_requests,
                           int thread_count) {
    FrontendOptions options = {.thread_count = 1};
    g_autoptr(Layout) layout = NULL;
    g_autoptr(MessageRules) messages = NULL;
    TRY(block_kinds_parse(&options.kinds, settings->kinds));
    TRY(layout_new(&layout, settings));
    TRY(message_rules_new(&messages, settings->chores));
    if (settings->trailers == TRAILERS_ALL) {
        message_rules_match_all_trailers(messages);
    }
    TRY(splits_validate_settings(&settings->split));

    g_autoptr(Repository) repository = NULL;
    g_autoptr(git_commit) tip = NULL;
    g_autoptr(GArray) commits = g_array_new(FALSE, FALSE, sizeof(git_oid));
    g_autoptr(DatasetWriter) writer = NULL;
    TRY(repository_open(&repository, repository_path));
    TRY(repository_resolve_revision(&tip, repository, settings->revision));
    log_mining_scope(repository, tip);
    TRY(dataset_writer_open(&writer, output_directory, options.kinds,
                            (size_t)settings->shard_mb << 20));
    g_autoptr(MiningOutput) output = mining_output_new(writer, repository, known_requests);
    g_autoptr(RequestRewriter) rewriter = NULL;
    TRY(request_rewriter_new(&rewriter, &settings->llm, mining_output_add_commit, output));
    TRY(list_commits(commits, repository, tip, settings->hide));
    g_autoptr(GArray) history = g_array_new(FALSE, FALSE, sizeof(git_oid));
    TRY(*settings->hide ? list_commits(history, repository, tip, (char *[]){NULL}) : STATUS_OK);
    collect_names(messages, repository, *settings->hide ? history : commits);

    g_autoptr(Frontend) frontend = frontend_new(&options);
    thread_count = thread_count > 0 ? thread_count
                                    : MIN(parallel_get_thread_count(), (int)MAX_DEFAULT_THREADS);
    TRY(pipeline_mine_commits(repository_path,
                              &(MiningRules){settings, layout, messages, frontend, options.kinds},
                              commits, thread_count, request_rewriter_submit, rewriter));
    TRY(request_rewriter_flush(rewriter));

    g_autoptr(json_t) origin =
        json_pack("{s:s, s:o}", "commit", git_oid_tostr_s(git_commit_id(tip)), "verdicts",
                  filter_counts_report(mining_output_get_counts(output)));
    if (settings->hunks == HUNKS_ANY && frontend_get_partial_file_count(frontend) > 0) {
        log_warning(
            "%zu file versions were only partially parsed; hunks=parsed drops their changes",
            frontend_get_partial_file_count(frontend));
    }
    TRY(check_completeness(mining_output_get_counts(output), repository));
    return mining_output_commit(output, origin, settings);
}
