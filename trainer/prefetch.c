#include "trainer/prefetch.h"

#include "base/parallel.h"

enum { MAX_WORKERS = 8, SLOTS_PER_WORKER = 2 };

typedef struct {
    bool is_ready;
    void *batch; // unless is_ready: NULL, or a used batch that the slot's next worker frees
    Status status;
    char *error_message;
} Slot;

struct Prefetcher {
    PrepareFunction *prepare;
    GDestroyNotify free_batch;
    const void *state;
    int batch_count, worker_count, slot_count;
    GThread *workers[MAX_WORKERS];
    Slot taken;

    GMutex mutex; // guards the rest
    GCond work_available, batch_ready;
    Slot slots[MAX_WORKERS * SLOTS_PER_WORKER]; // batch i uses slot i % slot_count
    int expected_index;                         // of the next prefetcher_take, or -1
    int next_index, end_index;                  // the batches that workers may claim
    int busy_count;
    bool is_stopping;
};

static void clear_slot(const Prefetcher *prefetcher, Slot *slot) {
    g_clear_pointer(&slot->batch, prefetcher->free_batch);
    g_free(slot->error_message);
    *slot = (Slot){0};
}

static void *run_worker(void *argument) {
    Prefetcher *prefetcher = argument;
    g_mutex_lock(&prefetcher->mutex);
    while (!prefetcher->is_stopping) {
        if (prefetcher->next_index >= prefetcher->end_index) {
            g_cond_wait(&prefetcher->work_available, &prefetcher->mutex);
            continue;
        }
        int index = prefetcher->next_index++;
        prefetcher->busy_count++;
        void *used = g_steal_pointer(&prefetcher->slots[index % prefetcher->slot_count].batch);
        g_mutex_unlock(&prefetcher->mutex);
        g_clear_pointer(&used, prefetcher->free_batch);
        Slot slot = {.is_ready = true};
        slot.status = prefetcher->prepare(&slot.batch, prefetcher->state, index);
        slot.error_message = slot.status == STATUS_OK ? NULL : g_strdup(error_get_message());
        g_mutex_lock(&prefetcher->mutex);
        prefetcher->slots[index % prefetcher->slot_count] = slot;
        prefetcher->busy_count--;
        g_cond_signal(&prefetcher->batch_ready);
    }
    g_mutex_unlock(&prefetcher->mutex);
    return NULL;
}

Prefetcher *prefetcher_new(PrepareFunction *prepare, GDestroyNotify free_batch, const void *state,
                           int batch_count) {
    Prefetcher *prefetcher = g_new(Prefetcher, 1);
    int worker_count = MIN(MIN(parallel_get_thread_count(), MAX_WORKERS), batch_count);
    *prefetcher = (Prefetcher){.prepare = prepare,
                               .free_batch = free_batch,
                               .state = state,
                               .batch_count = batch_count,
                               .worker_count = worker_count,
                               .slot_count = worker_count * SLOTS_PER_WORKER,
                               .expected_index = -1};
    g_mutex_init(&prefetcher->mutex);
    g_cond_init(&prefetcher->work_available);
    g_cond_init(&prefetcher->batch_ready);
    for (int i = 0; i < worker_count; i++) {
        prefetcher->workers[i] = g_thread_new("prefetch", run_worker, prefetcher);
    }
    return prefetcher;
}

// The caller holds the mutex.
static void discard_prefetched(Prefetcher *prefetcher) {
    prefetcher->end_index = 0;
    while (prefetcher->busy_count > 0) {
        g_cond_wait(&prefetcher->batch_ready, &prefetcher->mutex);
    }
    for (int i = 0; i < prefetcher->slot_count; i++) {
        clear_slot(prefetcher, &prefetcher->slots[i]);
    }
}

void prefetcher_free(Prefetcher *prefetcher) {
    g_mutex_lock(&prefetcher->mutex);
    discard_prefetched(prefetcher);
    prefetcher->is_stopping = true;
    g_cond_broadcast(&prefetcher->work_available);
    g_mutex_unlock(&prefetcher->mutex);
    for (int i = 0; i < prefetcher->worker_count; i++) {
        g_thread_join(prefetcher->workers[i]);
    }
    clear_slot(prefetcher, &prefetcher->taken);
    g_cond_clear(&prefetcher->batch_ready);
    g_cond_clear(&prefetcher->work_available);
    g_mutex_clear(&prefetcher->mutex);
    g_free(prefetcher);
}

static thread_local int64_t wait_microseconds;

int64_t prefetcher_get_wait_time(void) {
    return wait_microseconds;
}

Status prefetcher_take(void **batch, Prefetcher *prefetcher, int index) {
    g_assert(index >= 0 && index < prefetcher->batch_count);
    Slot used = {.batch = prefetcher->taken.batch};
    g_free(prefetcher->taken.error_message);
    g_mutex_lock(&prefetcher->mutex);
    if (index != prefetcher->expected_index) {
        discard_prefetched(prefetcher);
        prefetcher->next_index = index;
        prefetcher->end_index = MIN(index + prefetcher->slot_count, prefetcher->batch_count);
        g_cond_broadcast(&prefetcher->work_available);
    }
    Slot *slot = &prefetcher->slots[index % prefetcher->slot_count];
    while (!slot->is_ready) {
        int64_t start_time = g_get_monotonic_time();
        g_cond_wait(&prefetcher->batch_ready, &prefetcher->mutex);
        wait_microseconds += g_get_monotonic_time() - start_time;
    }
    prefetcher->taken = *slot;
    *slot = used;
    prefetcher->expected_index = index + 1;
    prefetcher->end_index = MIN(index + 1 + prefetcher->slot_count, prefetcher->batch_count);
    g_mutex_unlock(&prefetcher->mutex);
    g_cond_signal(&prefetcher->work_available);

    *batch = prefetcher->taken.batch;
    if (prefetcher->taken.status != STATUS_OK) {
        error_set("%s", prefetcher->taken.error_message);
    }
    return prefetcher->taken.status;
}
