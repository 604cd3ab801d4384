// Thread pool of the CPU kernels. A job completes when its chunks do, whichever threads ran them.
// An OpenMP region instead waits for every thread at a barrier, which on an oversubscribed machine
// costs a time slice per small op and makes short steps a hundred times slower. The OpenMP runtime
// is not linked either: under OMP_PROC_BIND it pins the main thread to one core at load time, and
// the workers would inherit that affinity.
#include "base/parallel.h"

#include "base/cpu_quota.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

enum { CHUNK_FLOATS = 1 << 15 }; // about 10 microseconds of work
enum { MAX_THREADS = 1024 };
enum { SPIN_NANOSECONDS = 100000 }; // spans the gap between two ops without a system call

// Denormals, which vanishing gradients and Adam's moments reach, are very slow on many x86 cores.
// Returns the previous MXCSR.
static unsigned flush_denormals(void) {
#ifdef __x86_64__
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    return mode;
#else
    return 0;
#endif
}

static void restore_denormals([[maybe_unused]] unsigned mode) {
#ifdef __x86_64__
    _mm_setcsr(mode);
#endif
}

typedef struct {
    size_t item_count, grain_size, chunk_count;
    ChunkFunction *function;
    const void *argument;
} Job;

static struct {
    pthread_mutex_t submit_mutex; // held by the thread that submitted `job`
    Job job;                      // immutable while unfinished_count > 0
    atomic_size_t unclaimed_count, unfinished_count;
    atomic_bool is_stopping;
    int thread_count; // 0 until first queried
    int worker_count; // workers have thread indices from 1
    pthread_t workers[MAX_THREADS];

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    atomic_int sleeper_count;
} pool = {.submit_mutex = PTHREAD_MUTEX_INITIALIZER,
          .mutex = PTHREAD_MUTEX_INITIALIZER,
          .changed = PTHREAD_COND_INITIALIZER};

static void wake_sleepers(void) {
    if (pool.sleeper_count > 0) {
        pthread_mutex_lock(&pool.mutex);
        pthread_cond_broadcast(&pool.changed);
        pthread_mutex_unlock(&pool.mutex);
    }
}

static long long get_time_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void wait_until(bool (*predicate)(void)) {
    for (long long start = get_time_ns(); get_time_ns() - start < SPIN_NANOSECONDS;) {
        if (predicate()) {
            return;
        }
    }
    pthread_mutex_lock(&pool.mutex);
    pool.sleeper_count++;
    while (!predicate()) {
        pthread_cond_wait(&pool.changed, &pool.mutex);
    }
    pool.sleeper_count--;
    pthread_mutex_unlock(&pool.mutex);
}

static bool should_wake_worker(void) {
    return pool.unclaimed_count > 0 || pool.is_stopping;
}

static bool is_job_finished(void) {
    return pool.unfinished_count == 0;
}

static void run_chunk(const Job *job, size_t index, int thread_index) {
    size_t first = index * job->grain_size;
    job->function(job->argument, (Chunk){first, size_min(first + job->grain_size, job->item_count),
                                         index, thread_index});
}

// pool.job may be read only after claiming a chunk: until then it may complete and be replaced.
static void run_unclaimed_chunks(int thread_index) {
    for (size_t remaining = pool.unclaimed_count; remaining > 0;) {
        if (atomic_compare_exchange_weak(&pool.unclaimed_count, &remaining, remaining - 1)) {
            run_chunk(&pool.job, pool.job.chunk_count - remaining, thread_index);
            if (--pool.unfinished_count == 0 && thread_index > 0) {
                wake_sleepers();
            }
            remaining = pool.unclaimed_count;
        }
    }
}

static void *run_worker(void *thread_index) {
    flush_denormals();
    while (!pool.is_stopping) {
        run_unclaimed_chunks((int)(intptr_t)thread_index);
        wait_until(should_wake_worker);
    }
    return NULL;
}

// A forked child, such as a PyTorch data loader, has none of the parent's workers or waiters.
static void reset_pool_in_child(void) {
    pool.worker_count = pool.sleeper_count = 0;
    pool.unclaimed_count = pool.unfinished_count = 0;
    pthread_mutex_init(&pool.submit_mutex, NULL);
    pthread_mutex_init(&pool.mutex, NULL);
    pthread_cond_init(&pool.changed, NULL);
}

[[gnu::constructor]] static void register_fork_handler(void) {
    pthread_atfork(NULL, NULL, reset_pool_in_child);
}

// If pthread_create fails, the existing threads run all chunks.
static void run_job_on_pool(Job job) {
    while (pool.worker_count + 1 < pool.thread_count &&
           pthread_create(&pool.workers[pool.worker_count], NULL, run_worker,
                          (void *)(intptr_t)(pool.worker_count + 1)) == 0) {
        pool.worker_count++;
    }
    pool.job = job;
    pool.unfinished_count = job.chunk_count;
    pool.unclaimed_count = job.chunk_count;
    wake_sleepers();
    run_unclaimed_chunks(0);
    wait_until(is_job_finished);
}

void parallel_for(size_t item_count, size_t grain_size, ChunkFunction *function,
                  const void *argument) {
    Job job = {item_count, grain_size, divide_up(item_count, grain_size), function, argument};
    bool uses_pool = parallel_get_thread_count() > 1 && job.chunk_count > 1 &&
                     pthread_mutex_trylock(&pool.submit_mutex) == 0;
    unsigned mode = flush_denormals();
    if (uses_pool) {
        run_job_on_pool(job);
        pthread_mutex_unlock(&pool.submit_mutex);
    } else {
        for (size_t index = 0; index < job.chunk_count; index++) {
            run_chunk(&job, index, 0);
        }
    }
    restore_denormals(mode);
}

// If OMP_NUM_THREADS is a list, its first number applies to the outermost level.
int parallel_get_requested_threads(void) {
    const char *text = getenv("OMP_NUM_THREADS");
    long thread_count = text ? strtol(text, NULL, 10) : 0;
    return thread_count > 0 ? (int)size_min((size_t)thread_count, MAX_THREADS) : 0;
}

static int count_usable_cores(void) {
    cpu_set_t cores;
    int core_count = sched_getaffinity(0, sizeof cores, &cores) == 0
                         ? CPU_COUNT(&cores)
                         : (int)sysconf(_SC_NPROCESSORS_ONLN);
    return (int)fmin(core_count, ceil(cpu_quota_read("/")));
}

int parallel_get_thread_count(void) {
    if (pool.thread_count == 0) {
        int requested_count = parallel_get_requested_threads();
        parallel_set_thread_count(requested_count ? requested_count : count_usable_cores());
    }
    return pool.thread_count;
}

void parallel_set_thread_count(int thread_count) {
    pool.is_stopping = true;
    wake_sleepers();
    while (pool.worker_count > 0) {
        pthread_join(pool.workers[--pool.worker_count], NULL);
    }
    pool.is_stopping = false;
    pool.thread_count = (int)size_min((size_t)thread_count, MAX_THREADS);
}

size_t parallel_get_grain_size(size_t floats_per_item) {
    return divide_up(CHUNK_FLOATS, size_max(floats_per_item, 1));
}
