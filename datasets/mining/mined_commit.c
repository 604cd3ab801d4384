#include "datasets/mining/mined_commit.h"

static void ip_change_clear(gpointer data) {
    IpChange *change = data;
    g_free(change->ip);
    for (DatasetPart part = 0; part < PART_COUNT; part++) {
        g_clear_pointer(&change->parts[part].snapshot, design_free);
        g_array_unref(change->parts[part].relevant_blocks);
    }
    g_array_unref(change->hunks);
    g_array_unref(change->files);
}

MinedCommit *mined_commit_new(const git_oid *id) {
    MinedCommit *commit = g_new0(MinedCommit, 1);
    commit->id = *id;
    commit->changes = g_array_new(FALSE, FALSE, sizeof(IpChange));
    g_array_set_clear_func(commit->changes, ip_change_clear);
    return commit;
}

IpChange *mined_commit_add_change(MinedCommit *commit, const char *ip) {
    IpChange change = {g_strdup(ip), .hunks = g_array_new(FALSE, FALSE, sizeof(Hunk)),
                       .files = g_array_new(FALSE, FALSE, sizeof(SourceFile))};
    for (DatasetPart part = 0; part < PART_COUNT; part++) {
        change.parts[part].relevant_blocks = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    }
    g_array_append_val(commit->changes, change);
    return &g_array_index(commit->changes, IpChange, commit->changes->len - 1);
}

bool mined_commit_is_kept(const MinedCommit *commit) {
    bool is_kept = commit->filter_reason == FILTER_KEPT;
    for (guint i = 0; i < commit->changes->len; i++) {
        is_kept |= g_array_index(commit->changes, IpChange, i).parts[PART_SITES].filter_reason ==
                   FILTER_KEPT;
    }
    return is_kept;
}

static void replace_if_kept(FilterReason *current, FilterReason reason) {
    *current = *current == FILTER_KEPT ? reason : *current;
}

void mined_commit_drop(MinedCommit *commit, FilterReason reason) {
    replace_if_kept(&commit->filter_reason, reason);
    for (guint i = 0; i < commit->changes->len; i++) {
        ip_change_drop(&g_array_index(commit->changes, IpChange, i), reason);
    }
}

void mined_commit_free(MinedCommit *commit) {
    g_array_unref(commit->changes);
    g_free(commit->request);
    g_free(commit->structured);
    g_free(commit->error_text);
    g_free(commit);
}

void ip_change_drop(IpChange *change, FilterReason reason) {
    for (DatasetPart part = 0; part < PART_COUNT; part++) {
        replace_if_kept(&change->parts[part].filter_reason, reason);
    }
}

void ip_change_set_files(IpChange *change, const SourceTree *sources) {
    for (size_t i = 0; i < sources->file_count; i++) {
        SourceFile file = {design_adopt_memory(change->parts[PART_SITES].snapshot,
                                               g_strdup(sources->files[i].path)),
                           sources->files[i].key, NULL};
        g_array_append_val(change->files, file);
    }
}
