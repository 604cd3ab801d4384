#include "datasets/mining/commit.h"

#include "datasets/mining/block_diff.h"
#include "datasets/mining/hunks.h"
#include "datasets/mining/site_labels.h"
#include "datasets/mining/skipped_code.h"
#include "datasets/shards/writer.h"

enum { BEFORE, AFTER, SIDE_COUNT };

typedef struct {
    Repository *repository;
    const MiningRules *rules;
    MinedCommit *mined;
    git_oid trees[SIDE_COUNT];
    const char *ip;                // the IP being listed, or NULL while collecting changes
    SourceTree *listing;           // receives that IP's files
    GHashTable *deleted;           // path of a deleted mined file to its last blob id
    GHashTable *moved_out;         // those deleted files that moved, or are now skipped by content
    GHashTable *added_or_modified; // the mined files that the commit adds or changes
} CommitJob;

static int compare_changes(gconstpointer a, gconstpointer b) {
    return strcmp(((const IpChange *)a)->ip, ((const IpChange *)b)->ip);
}

static IpChange *get_change(const CommitJob *job, guint index) {
    return &g_array_index(job->mined->changes, IpChange, index);
}

static bool should_enter_directory(void *data, const char *directory) {
    const CommitJob *job = data;
    return layout_should_enter(job->rules->layout, directory, job->ip);
}

static bool is_mined_version(const CommitJob *job, const git_oid *blob) {
    return blob && !skipped_code_matches_blob(job->repository, job->rules->layout, blob);
}

static void record_change(void *data, const char *path, const git_oid *before,
                          const git_oid *after) {
    CommitJob *job = data;
    g_autofree char *ip = layout_find_ip(job->rules->layout, path);
    bool is_mined_after = ip && is_mined_version(job, after);
    if (!ip || (!is_mined_after && !is_mined_version(job, before))) {
        return;
    }
    if (is_mined_after) {
        g_hash_table_add(job->added_or_modified, g_strdup(path));
    } else {
        char *owned_path = g_strdup(path);
        g_hash_table_insert(job->deleted, owned_path, g_memdup2(before, sizeof *before));
        if (after) {
            g_hash_table_add(job->moved_out, owned_path);
        }
    }
    for (guint i = 0; i < job->mined->changes->len; i++) {
        if (g_str_equal(get_change(job, i)->ip, ip)) {
            return;
        }
    }
    mined_commit_add_change(job->mined, ip);
}

// A deleted file has moved out if its content, its name, or its name plus a suffix (a template)
// appears among the added files that are not mined.
static void record_moved_files(void *data, const char *path, const git_oid *before,
                               const git_oid *after) {
    CommitJob *job = data;
    if (before || g_hash_table_contains(job->added_or_modified, path)) {
        return;
    }
    g_autofree char *name = g_path_get_basename(path);
    GHashTableIter deleted;
    g_hash_table_iter_init(&deleted, job->deleted);
    for (gpointer old_path, blob; g_hash_table_iter_next(&deleted, &old_path, &blob);) {
        g_autofree char *old_name = g_path_get_basename(old_path);
        if (git_oid_equal(blob, after) || g_str_has_prefix(name, old_name)) {
            g_hash_table_add(job->moved_out, old_path);
        }
    }
}

static void list_file(void *data, const char *path, [[maybe_unused]] const git_oid *before,
                      const git_oid *blob) {
    CommitJob *job = data;
    g_autofree char *ip = layout_find_ip(job->rules->layout, path);
    if (g_strcmp0(ip, job->ip) == 0 && is_mined_version(job, blob)) {
        commit_sources_add_file(job->listing, path, blob);
    }
}

static Status list_ip_files(SourceTree **out, CommitJob *job, int side, const char *ip) {
    *out = commit_sources_new(job->repository, &job->trees[side]);
    job->listing = *out;
    job->ip = ip;
    TRY(tree_visit_diff(job->repository, NULL, &job->trees[side], "",
                        &(TreeVisitor){should_enter_directory, list_file, .data = job}));
    commit_sources_sort(*out);
    return STATUS_OK;
}

static Status build_design(Design **out, const CommitJob *job, SourceTree *sources,
                           BlockKindMask kinds, DesignParts parts) {
    TRY(frontend_build_design_with_kinds(out, job->rules->frontend, sources, kinds, parts));
    skipped_code_remove_includes(*out, job->rules->layout);
    return STATUS_OK;
}

// The touched IPs on one side of the commit, without texts or graphs.
typedef struct {
    GPtrArray *sources, *designs; // one for each change
    GArray *matches;              // of BlockMatch: all the designs' blocks
} CommitSide;

static void commit_side_clear(CommitSide *side) {
    g_clear_pointer(&side->sources, g_ptr_array_unref);
    g_clear_pointer(&side->designs, g_ptr_array_unref);
    g_clear_pointer(&side->matches, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CommitSide, commit_side_clear)

static Status read_side(CommitSide *out, CommitJob *job, int side) {
    out->sources = g_ptr_array_new_with_free_func((GDestroyNotify)source_tree_free);
    out->designs = g_ptr_array_new_with_free_func((GDestroyNotify)design_free);
    out->matches = g_array_new(FALSE, FALSE, sizeof(BlockMatch));
    for (guint i = 0; i < job->mined->changes->len; i++) {
        g_autoptr(SourceTree) sources = NULL;
        Design *design = NULL;
        TRY(list_ip_files(&sources, job, side, get_change(job, i)->ip));
        TRY(build_design(&design, job, sources, job->rules->kinds, 0));
        g_ptr_array_add(out->sources, g_steal_pointer(&sources));
        g_ptr_array_add(out->designs, design);
        for (uint32_t j = 0; j < design->block_count; j++) {
            g_array_append_val(out->matches, ((BlockMatch){&design->blocks[j], false}));
        }
    }
    return STATUS_OK;
}

// Returns the matches of one change's blocks.
static BlockMatch *get_block_matches(uint32_t *block_count, const CommitSide *side,
                                     guint change_index) {
    size_t first = 0;
    for (guint i = 0; i < change_index; i++) {
        first += ((const Design *)side->designs->pdata[i])->block_count;
    }
    *block_count = ((const Design *)side->designs->pdata[change_index])->block_count;
    return (BlockMatch *)side->matches->data + first;
}

static bool adds_blocks(const CommitSide *after, guint change_index) {
    uint32_t block_count = 0;
    const BlockMatch *matches = get_block_matches(&block_count, after, change_index);
    for (uint32_t i = 0; i < block_count; i++) {
        if (!matches[i].is_matched) {
            return true;
        }
    }
    return false;
}

static FilterReason find_relevant_blocks(CommitJob *job, const CommitSide *before,
                                         const CommitSide *after, guint change_index) {
    GArray *relevant_blocks = get_change(job, change_index)->parts[PART_BLOCKS].relevant_blocks;
    uint32_t block_count = 0;
    BlockMatch *matches = get_block_matches(&block_count, before, change_index);
    if (job->rules->settings->hunks != HUNKS_ANY) {
        site_labels_resolve_copies(matches, block_count, before->sources->pdata[change_index],
                                   get_change(job, change_index)->hunks);
    }
    for (uint32_t i = 0; i < block_count; i++) {
        if (!matches[i].is_matched &&
            !g_hash_table_contains(job->moved_out, matches[i].block->file)) {
            g_array_append_val(relevant_blocks, i);
        }
    }
    if (block_count < (uint32_t)job->rules->settings->min_candidates) {
        return FILTER_TOO_FEW_CANDIDATES;
    }
    if (relevant_blocks->len == 0) {
        return adds_blocks(after, change_index) ? FILTER_ONLY_ADDS : FILTER_NO_BLOCK_CHANGED;
    }
    return relevant_blocks->len > (guint)job->rules->settings->max_answers
               ? FILTER_TOO_MANY_RELEVANT
               : FILTER_KEPT;
}

static Status filter_by_hunks(FilterReason *reason, CommitJob *job, const CommitSide *before,
                              const CommitSide *after, guint change_index) {
    HunkRule rule = job->rules->settings->hunks;
    if (*reason != FILTER_KEPT || rule == HUNKS_ANY) {
        return STATUS_OK;
    }
    return hunks_filter_change(
        reason, &job->mined->error_text, job->repository, rule,
        (IpVersion){before->sources->pdata[change_index], before->designs->pdata[change_index]},
        (IpVersion){after->sources->pdata[change_index], after->designs->pdata[change_index]});
}

static Status label_blocks(CommitJob *job, const CommitSide *before, const CommitSide *after,
                           guint change_index) {
    ChangeLabels *labels = &get_change(job, change_index)->parts[PART_BLOCKS];
    labels->filter_reason = find_relevant_blocks(job, before, after, change_index);
    TRY(filter_by_hunks(&labels->filter_reason, job, before, after, change_index));
    if (change_index == 0 || labels->filter_reason == FILTER_KEPT) {
        job->mined->filter_reason = labels->filter_reason;
    }
    return labels->filter_reason == FILTER_KEPT
               ? build_design(&labels->snapshot, job, before->sources->pdata[change_index],
                              job->rules->kinds, DESIGN_ALL_PARTS)
               : STATUS_OK;
}

static FilterReason filter_site_request(const IpChange *change, const MiningSettings *settings) {
    if (change->parts[PART_BLOCKS].filter_reason == FILTER_TOO_FEW_CANDIDATES) {
        return FILTER_TOO_FEW_CANDIDATES;
    }
    if (change->hunks->len == 0 || !settings->sites) {
        return FILTER_NO_HUNK;
    }
    return change->hunks->len > (guint)settings->max_hunks ? FILTER_TOO_MANY_HUNKS : FILTER_KEPT;
}

static Status label_sites(CommitJob *job, IpChange *change, SourceTree *before) {
    ChangeLabels *labels = &change->parts[PART_SITES];
    labels->filter_reason = filter_site_request(change, job->rules->settings);
    if (labels->filter_reason == FILTER_KEPT) {
        TRY(build_design(&labels->snapshot, job, before, SITE_BLOCK_KINDS, DESIGN_ALL_PARTS));
        site_labels_find_blocks(labels->relevant_blocks, labels->snapshot, before, change->hunks);
        ip_change_set_files(change, before);
    }
    return STATUS_OK;
}

// The IPs are diffed together, so that a block may move from one to another.
static Status filter_changes(CommitJob *job) {
    if (g_hash_table_size(job->deleted) > 0) {
        TRY(tree_visit_diff(job->repository, &job->trees[BEFORE], &job->trees[AFTER], "",
                            &(TreeVisitor){NULL, record_moved_files, .data = job}));
    }
    g_auto(CommitSide) before = {0};
    g_auto(CommitSide) after = {0};
    TRY(read_side(&before, job, BEFORE));
    TRY(read_side(&after, job, AFTER));
    block_diff_match((BlockMatch *)before.matches->data, before.matches->len,
                     (BlockMatch *)after.matches->data, after.matches->len);
    for (guint i = 0; i < job->mined->changes->len; i++) {
        IpChange *change = get_change(job, i);
        TRY(site_labels_find_hunks(change->hunks, &change->change_hash, before.sources->pdata[i],
                                   after.sources->pdata[i]));
        TRY(label_blocks(job, &before, &after, i));
        TRY(label_sites(job, change, before.sources->pdata[i]));
    }
    if (job->mined->filter_reason != FILTER_UNPARSED) {
        g_clear_pointer(&job->mined->error_text, g_free);
    }
    return STATUS_OK;
}

static void set_filter_reason(MinedCommit *mined, FilterReason reason) {
    mined->filter_reason = reason;
    for (guint i = 0; i < mined->changes->len; i++) {
        for (DatasetPart part = 0; part < PART_COUNT; part++) {
            g_array_index(mined->changes, IpChange, i).parts[part].filter_reason = reason;
        }
    }
}

static FilterReason filter_request(CommitJob *job, const git_commit *commit) {
    const MiningRules *rules = job->rules;
    MinedCommit *mined = job->mined;
    if (mined->changes->len == 0) {
        return FILTER_NO_RTL;
    }
    if (!rules->messages) {
        return FILTER_KEPT;
    }
    if (mined->changes->len > (guint)rules->settings->max_ips) {
        return FILTER_TOO_MANY_IPS;
    }
    mined->request = message_clean(rules->messages, git_commit_message(commit),
                                   git_commit_message_encoding(commit));
    if (mining_uses_llm(rules->settings) && !rules->settings->llm.keep_rules) {
        return *mined->request ? FILTER_KEPT : FILTER_SHORT_MESSAGE;
    }
    if (message_is_chore(rules->messages, mined->request)) {
        return FILTER_CHORE;
    }
    return message_count_words(mined->request) < rules->settings->min_words ? FILTER_SHORT_MESSAGE
                                                                            : FILTER_KEPT;
}

static Status filter_commit(CommitJob *job) {
    Repository *repository = job->repository;
    MinedCommit *mined = job->mined;
    g_autoptr(git_commit) commit = NULL;
    g_autoptr(git_commit) parent = NULL;
    TRY(repository_check_result(repository, git_commit_lookup(&commit, repository->git, &mined->id),
                                "the commit"));
    unsigned parent_count = git_commit_parentcount(commit);
    if (parent_count == 0 || (parent_count > 1 && job->rules->messages)) {
        mined->filter_reason = parent_count == 0 ? FILTER_NO_PARENT : FILTER_MERGE;
        return STATUS_OK;
    }
    TRY(repository_check_result(repository, git_commit_parent(&parent, commit, 0), "its parent"));
    mined->time = git_commit_time(commit);
    job->trees[BEFORE] = *git_commit_tree_id(parent);
    job->trees[AFTER] = *git_commit_tree_id(commit);
    TRY(tree_visit_diff(repository, &job->trees[BEFORE], &job->trees[AFTER], "",
                        &(TreeVisitor){should_enter_directory, record_change, .data = job}));
    g_array_sort(mined->changes, compare_changes);
    set_filter_reason(mined, filter_request(job, commit));
    return mined->filter_reason == FILTER_KEPT ? filter_changes(job) : STATUS_OK;
}

MinedCommit *commit_mine(Repository *repository, const MiningRules *rules, const git_oid *id) {
    MinedCommit *mined = mined_commit_new(id);
    g_autoptr(GHashTable) deleted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) moved_out = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) added_or_modified =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    CommitJob job = {repository,
                     rules,
                     mined,
                     .deleted = deleted,
                     .moved_out = moved_out,
                     .added_or_modified = added_or_modified};

    size_t missing_before = repository->missing_object_count;
    Status status = filter_commit(&job);
    if (repository->missing_object_count > missing_before) { // even if only an include was missing
        set_filter_reason(mined, FILTER_MISSING_OBJECTS);
    } else if (status != STATUS_OK) {
        set_filter_reason(mined, FILTER_UNREADABLE);
        g_set_str(&mined->error_text, error_get_message());
    }
    return mined;
}
