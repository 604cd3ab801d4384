#include "base/jobs.h"

#include "base/parallel.h"

#include <stdatomic.h>

enum { MIN_PARALLEL_JOBS = 8 };

typedef struct {
    GPtrArray *jobs;
    GFunc function;
    void *context;
    atomic_uint next_index;
} JobQueue;

static gpointer run_queued_jobs(gpointer argument) {
    JobQueue *queue = argument;
    for (guint index; (index = queue->next_index++) < queue->jobs->len;) {
        queue->function(queue->jobs->pdata[index], queue->context);
    }
    return NULL;
}

// A GThreadPool keeps threads between calls, and would wait for them forever in a forked child.
void jobs_run(GPtrArray *jobs, GFunc function, void *context, int thread_count) {
    thread_count = thread_count > 0 ? thread_count : parallel_get_thread_count();
    if (jobs->len < MIN_PARALLEL_JOBS || thread_count == 1) {
        g_ptr_array_foreach(jobs, function, context);
        return;
    }
    JobQueue queue = {jobs, function, context, 0};
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    while (threads->len < MIN((guint)thread_count, jobs->len)) {
        GThread *thread = g_thread_try_new("jobs", run_queued_jobs, &queue, NULL);
        if (!thread) {
            run_queued_jobs(&queue);
            break;
        }
        g_ptr_array_add(threads, thread);
    }
    for (guint i = 0; i < threads->len; i++) {
        g_thread_join(threads->pdata[i]);
    }
}
