#include "datasets/mining/pipeline.h"

#include "base/log.h"

// Adjacent commits share most of their trees and files, so one thread mines a batch of them.
constexpr guint COMMITS_PER_BATCH = 16;
constexpr guint LOOKAHEAD_BATCHES_PER_THREAD = 4;

typedef struct {
    const MiningRules *rules;
    const GArray *commits;
    guint max_lookahead;
    GMutex lock; // guards the fields below
    GCond changed;
    MinedCommit *
        *results; // one for each commit; non-NULL from when it is mined until it is delivered
    guint claimed_count, delivered_count;
    bool is_stopping;
} Pipeline;

typedef struct {
    Pipeline *pipeline;
    Repository *repository;
    GThread *thread; // NULL for the calling thread
} Worker;

// Called with the lock held; releases it while mining or waiting.
static void mine_or_wait(const Worker *worker) {
    Pipeline *pipeline = worker->pipeline;
    guint first = pipeline->claimed_count;
    guint count = MIN(COMMITS_PER_BATCH, pipeline->commits->len - first);
    if (count == 0 || first >= pipeline->delivered_count + pipeline->max_lookahead) {
        g_cond_wait(&pipeline->changed, &pipeline->lock);
        return;
    }
    pipeline->claimed_count += count;
    g_mutex_unlock(&pipeline->lock);
    MinedCommit *batch[COMMITS_PER_BATCH];
    for (guint i = 0; i < count; i++) {
        batch[i] = commit_mine(worker->repository, pipeline->rules,
                               &g_array_index(pipeline->commits, git_oid, first + i));
    }
    g_mutex_lock(&pipeline->lock);
    memcpy(pipeline->results + first, batch, count * sizeof *batch);
    g_cond_broadcast(&pipeline->changed);
}

static gpointer mine_until_stopped(gpointer data) {
    const Worker *worker = data;
    g_mutex_lock(&worker->pipeline->lock);
    while (!worker->pipeline->is_stopping) {
        mine_or_wait(worker);
    }
    g_mutex_unlock(&worker->pipeline->lock);
    return NULL;
}

static MinedCommit *pop_next_commit(const Worker *worker) {
    Pipeline *pipeline = worker->pipeline;
    g_mutex_lock(&pipeline->lock);
    while (!pipeline->results[pipeline->delivered_count]) {
        mine_or_wait(worker);
    }
    MinedCommit *commit = g_steal_pointer(&pipeline->results[pipeline->delivered_count]);
    if (++pipeline->delivered_count % COMMITS_PER_BATCH ==
        1) { // the lookahead has room for another batch
        g_cond_broadcast(&pipeline->changed);
    }
    g_mutex_unlock(&pipeline->lock);
    return commit;
}

static Status run_workers(Worker *workers, int thread_count, const char *repository_path,
                          CommitSink sink, void *data) {
    TRY(repository_open(&workers[0].repository, repository_path));
    for (int i = 1; i < thread_count; i++) {
        g_autoptr(GError) error = NULL;
        TRY(repository_open(&workers[i].repository, repository_path));
        workers[i].thread = g_thread_try_new("miner", mine_until_stopped, &workers[i], &error);
        if (error) {
            return error_failed("cannot start threads: %s", error->message);
        }
    }
    guint commit_count = workers->pipeline->commits->len;
    Progress progress = progress_start("mining commits", 0, commit_count);
    for (guint done_count = 1; done_count <= commit_count; done_count++) {
        TRY(sink(data, pop_next_commit(&workers[0])));
        progress_update(&progress, done_count, NULL);
    }
    progress_finish(&progress);
    return STATUS_OK;
}

Status pipeline_mine_commits(const char *repository_path, const MiningRules *rules,
                             const GArray *commits, int thread_count, CommitSink sink, void *data) {
    g_autofree MinedCommit **results = g_new0(MinedCommit *, commits->len);
    Pipeline pipeline = {rules, commits,
                         thread_count * LOOKAHEAD_BATCHES_PER_THREAD * COMMITS_PER_BATCH,
                         .results = results};
    g_mutex_init(&pipeline.lock);
    g_cond_init(&pipeline.changed);
    g_autofree Worker *workers = g_new0(Worker, thread_count);
    for (int i = 0; i < thread_count; i++) {
        workers[i].pipeline = &pipeline;
    }
    Status status = run_workers(workers, thread_count, repository_path, sink, data);

    g_mutex_lock(&pipeline.lock);
    pipeline.is_stopping = true;
    g_cond_broadcast(&pipeline.changed);
    g_mutex_unlock(&pipeline.lock);
    for (int i = 0; i < thread_count; i++) {
        g_clear_pointer(&workers[i].thread, g_thread_join);
        g_clear_pointer(&workers[i].repository, repository_close);
    }
    for (guint i = pipeline.delivered_count; i < pipeline.claimed_count; i++) {
        mined_commit_free(results[i]);
    }
    g_mutex_clear(&pipeline.lock);
    g_cond_clear(&pipeline.changed);
    return status;
}
