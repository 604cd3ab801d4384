#include "datasets/mining/request_rewriter.h"

#include "base/file.h"
#include "base/log.h"
#include "datasets/mining/prompt.h"
#include "datasets/mining/reply_checks.h"

// Pending commits hold their snapshots in memory, so their count is bounded for each connection.
constexpr int MAX_PENDING_PER_CONNECTION = 4;
constexpr glong MAX_MESSAGE_CHARACTERS = 8000;
constexpr int MAX_CONSECUTIVE_FAILURES = 5;

#define RESUME_HINT "\n  Any replies so far are cached, so the same command resumes."

// Commits with equal messages share one request, so they get the same reply in every run.
typedef struct {
    char *message;
    bool is_counted; // by count_consecutive_failures
    bool is_done;    // until it is set, the worker thread owns the fields below
    LlmReply reply;
    char *error_text;
} LlmRequest;

typedef struct {
    MinedCommit *commit;
    LlmRequest *llm_request; // NULL if the commit was already dropped
} PendingCommit;

struct RequestRewriter {
    const LlmSettings *settings;
    CommitSink sink;
    void *data;
    LlmClient *client; // NULL with no endpoint
    ReplyChecks *checks;
    GThreadPool *pool;
    GHashTable *llm_requests; // message to LlmRequest
    GQueue pending_commits;
    int in_flight_count; // pending commits that have an LlmRequest
    int consecutive_failure_count;
    GMutex lock; // guards LlmRequest.is_done
    GCond changed;
};

static void llm_request_free(gpointer data) {
    LlmRequest *llm_request = data;
    g_free(llm_request->message);
    g_free(llm_request->reply.text);
    g_free(llm_request->error_text);
    g_free(llm_request);
}

static void pending_commit_free(PendingCommit *pending) {
    g_clear_pointer(&pending->commit, mined_commit_free);
    g_free(pending);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PendingCommit, pending_commit_free)

static void send_request(gpointer item, gpointer data) {
    LlmRequest *llm_request = item;
    RequestRewriter *rewriter = data;
    if (llm_client_send_message(&llm_request->reply, rewriter->client, llm_request->message) !=
        STATUS_OK) {
        llm_request->error_text = g_strdup(error_get_message());
    }
    g_mutex_lock(&rewriter->lock);
    llm_request->is_done = true;
    g_cond_signal(&rewriter->changed);
    g_mutex_unlock(&rewriter->lock);
}

static Status create_client(RequestRewriter *rewriter) {
    const LlmSettings *settings = rewriter->settings;
    g_autofree char *custom_prompt = NULL;
    g_autoptr(json_t) schema = prompt_build_schema();
    TRY(*settings->prompt ? file_read(&custom_prompt, NULL, settings->prompt) : STATUS_OK);
    TRY(llm_client_new(&rewriter->client, &settings->client,
                       custom_prompt ? custom_prompt : prompt_instructions, schema));
    rewriter->checks = reply_checks_new(settings);
    g_autoptr(GError) error = NULL;
    rewriter->pool = g_thread_pool_new(send_request, rewriter, settings->concurrency, TRUE, &error);
    if (error) {
        return error_failed("cannot start threads: %s", error->message);
    }
    log_info("sending commit messages to %s", settings->client.endpoint);
    return STATUS_OK;
}

Status request_rewriter_new(RequestRewriter **out, const LlmSettings *settings, CommitSink sink,
                            void *data) {
    if (!*settings->client.endpoint != !*settings->client.model) {
        return error_input(
            "%s is empty; expected both llm.endpoint and llm.model, since there is no default",
            *settings->client.endpoint ? "llm.model" : "llm.endpoint");
    }
    g_autoptr(RequestRewriter) rewriter = g_new(RequestRewriter, 1);
    *rewriter = (RequestRewriter){
        settings, sink, data,
        .llm_requests = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, llm_request_free)};
    g_mutex_init(&rewriter->lock);
    g_cond_init(&rewriter->changed);
    TRY(*settings->client.endpoint ? create_client(rewriter) : STATUS_OK);
    *out = g_steal_pointer(&rewriter);
    return STATUS_OK;
}

// Waits for in-flight replies, so that they reach the cache.
void request_rewriter_free(RequestRewriter *rewriter) {
    if (rewriter->pool) {
        llm_client_cancel_requests(rewriter->client);
        g_thread_pool_free(rewriter->pool, TRUE, TRUE);
    }
    g_queue_clear_full(&rewriter->pending_commits, (GDestroyNotify)pending_commit_free);
    g_hash_table_unref(rewriter->llm_requests);
    g_clear_pointer(&rewriter->checks, reply_checks_free);
    g_clear_pointer(&rewriter->client, llm_client_free);
    g_mutex_clear(&rewriter->lock);
    g_cond_clear(&rewriter->changed);
    g_free(rewriter);
}

// Fails when so many distinct messages in a row have no reply that the endpoint must be the cause.
static Status count_consecutive_failures(RequestRewriter *rewriter, LlmRequest *llm_request) {
    const LlmReply *reply = &llm_request->reply;
    if (reply->outcome == LLM_COMPLETED) {
        rewriter->consecutive_failure_count = 0;
    } else if (!llm_request->is_counted) {
        rewriter->consecutive_failure_count++;
    }
    llm_request->is_counted = true;
    if (rewriter->consecutive_failure_count < MAX_CONSECUTIVE_FAILURES) {
        return STATUS_OK;
    }
    return reply->outcome == LLM_REJECTED
               ? error_input(
                     "the endpoint rejected %d consecutive messages: %s\n  It may need another "
                     "llm.model, llm.format or llm.options.",
                     MAX_CONSECUTIVE_FAILURES, reply->text)
               : error_failed("every attempt failed for %d consecutive messages: %s" RESUME_HINT,
                              MAX_CONSECUTIVE_FAILURES, reply->text);
}

static Status apply_reply(RequestRewriter *rewriter, MinedCommit *commit, LlmRequest *llm_request) {
    g_mutex_lock(&rewriter->lock);
    while (!llm_request->is_done) {
        g_cond_wait(&rewriter->changed, &rewriter->lock);
    }
    g_mutex_unlock(&rewriter->lock);
    if (llm_request->error_text) {
        return error_failed("%s" RESUME_HINT, llm_request->error_text);
    }
    TRY(count_consecutive_failures(rewriter, llm_request));
    if (llm_request->reply.outcome != LLM_COMPLETED) {
        g_set_str(&commit->error_text, llm_request->reply.text);
        mined_commit_drop(commit, llm_request->reply.outcome == LLM_REJECTED ? FILTER_REJECTED
                                                                             : FILTER_UNANSWERED);
        return STATUS_OK;
    }
    g_autofree char *message = g_steal_pointer(&commit->request);
    FilterReason reason = reply_checks_apply(&commit->request, &commit->structured,
                                             rewriter->checks, llm_request->reply.text, message);
    if (reason != FILTER_KEPT) {
        mined_commit_drop(commit, reason);
    }
    return STATUS_OK;
}

static Status deliver_commits(RequestRewriter *rewriter, int max_in_flight) {
    for (const PendingCommit *head;
         (head = g_queue_peek_head(&rewriter->pending_commits)) &&
         (!head->llm_request || rewriter->in_flight_count > max_in_flight);) {
        g_autoptr(PendingCommit) pending = g_queue_pop_head(&rewriter->pending_commits);
        if (pending->llm_request) {
            rewriter->in_flight_count--;
            TRY(apply_reply(rewriter, pending->commit, pending->llm_request));
        }
        TRY(rewriter->sink(rewriter->data, g_steal_pointer(&pending->commit)));
    }
    return STATUS_OK;
}

static LlmRequest *enqueue_request(RequestRewriter *rewriter, const char *request) {
    g_autofree char *message =
        g_utf8_substring(request, 0, MIN(g_utf8_strlen(request, -1), MAX_MESSAGE_CHARACTERS));
    LlmRequest *llm_request = g_hash_table_lookup(rewriter->llm_requests, message);
    if (!llm_request) {
        llm_request = g_new0(LlmRequest, 1);
        llm_request->message = g_steal_pointer(&message);
        g_hash_table_insert(rewriter->llm_requests, llm_request->message, llm_request);
        g_thread_pool_push(rewriter->pool, llm_request, NULL);
    }
    return llm_request;
}

Status request_rewriter_submit(void *data, MinedCommit *commit) {
    RequestRewriter *rewriter = data;
    PendingCommit pending = {commit, NULL};
    if (rewriter->client && mined_commit_is_kept(commit)) {
        pending.llm_request = enqueue_request(rewriter, commit->request);
        rewriter->in_flight_count++;
    }
    g_queue_push_tail(&rewriter->pending_commits, g_memdup2(&pending, sizeof pending));
    return deliver_commits(rewriter, rewriter->settings->concurrency * MAX_PENDING_PER_CONNECTION);
}

static void count_cached_reply([[maybe_unused]] gpointer message, gpointer llm_request,
                               gpointer count) {
    *(guint *)count += ((const LlmRequest *)llm_request)->reply.is_cached;
}

Status request_rewriter_flush(RequestRewriter *rewriter) {
    Progress progress = progress_start("last replies", 0, rewriter->in_flight_count);
    while (rewriter->in_flight_count > 0) {
        TRY(deliver_commits(rewriter, rewriter->in_flight_count - 1));
        progress_update(&progress, progress.total_count - rewriter->in_flight_count, NULL);
    }
    progress_finish(&progress);
    if (rewriter->client) {
        guint cached_count = 0;
        g_hash_table_foreach(rewriter->llm_requests, count_cached_reply, &cached_count);
        log_info("%u messages were sent, and %u replies came from the cache",
                 g_hash_table_size(rewriter->llm_requests) - cached_count, cached_count);
    }
    return STATUS_OK;
}
