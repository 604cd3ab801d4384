// Annotates GLib's locks for ThreadSanitizer, which cannot see futexes in an uninstrumented
// library. cmake/sanitize.cmake redirects our calls here with the linker's --wrap.
#include <glib.h>

#define WRAP(name) __wrap_##name
#define REAL(name) __real_##name
#define DECLARE(name) __typeof__(name) WRAP(name), REAL(name)

void __tsan_acquire(void *address);
void __tsan_release(void *address);
const char *__tsan_default_suppressions(void);

DECLARE(g_mutex_lock);
DECLARE(g_mutex_unlock);
DECLARE(g_cond_wait);
DECLARE(g_cond_wait_until);
DECLARE(g_once_impl);
DECLARE(g_once_init_enter);
DECLARE(g_once_init_leave);
DECLARE(g_async_queue_push);
DECLARE(g_async_queue_pop);
DECLARE(g_thread_pool_new);
DECLARE(g_thread_pool_push);
DECLARE(g_thread_pool_free);
DECLARE(g_atomic_rc_box_release_full);

// The mock server synchronizes with its test through a child process, which TSan cannot track.
const char *__tsan_default_suppressions(void) {
    return "called_from_lib:libglib-2.0.so\nrace:tests/support/server.c\n";
}

void WRAP(g_mutex_lock)(GMutex *mutex) {
    REAL(g_mutex_lock)(mutex);
    __tsan_acquire(mutex);
}

void WRAP(g_mutex_unlock)(GMutex *mutex) {
    __tsan_release(mutex);
    REAL(g_mutex_unlock)(mutex);
}

void WRAP(g_cond_wait)(GCond *condition, GMutex *mutex) {
    __tsan_release(mutex);
    REAL(g_cond_wait)(condition, mutex);
    __tsan_acquire(mutex);
}

gboolean WRAP(g_cond_wait_until)(GCond *condition, GMutex *mutex, gint64 end) {
    __tsan_release(mutex);
    gboolean signaled = REAL(g_cond_wait_until)(condition, mutex, end);
    __tsan_acquire(mutex);
    return signaled;
}

typedef struct {
    GOnce *once;
    GThreadFunc function;
    gpointer argument;
} OnceCall;

static gpointer call_once(gpointer data) {
    const OnceCall *call = data;
    gpointer result = call->function(call->argument);
    __tsan_release((void *)&call->once->status);
    return result;
}

gpointer WRAP(g_once_impl)(GOnce *once, GThreadFunc function, gpointer argument) {
    gpointer result = REAL(g_once_impl)(once, call_once, &(OnceCall){once, function, argument});
    __tsan_acquire((void *)&once->status);
    return result;
}

gboolean WRAP(g_once_init_enter)(volatile void *location) {
    gboolean is_first = REAL(g_once_init_enter)(location);
    __tsan_acquire((void *)location);
    return is_first;
}

void WRAP(g_once_init_leave)(volatile void *location, gsize result) {
    __tsan_release((void *)location);
    REAL(g_once_init_leave)(location, result);
}

void WRAP(g_async_queue_push)(GAsyncQueue *queue, gpointer item) {
    __tsan_release(queue);
    REAL(g_async_queue_push)(queue, item);
}

gpointer WRAP(g_async_queue_pop)(GAsyncQueue *queue) {
    gpointer item = REAL(g_async_queue_pop)(queue);
    __tsan_acquire(queue);
    return item;
}

// A job happens after its push and before the pool is freed, but is unordered with respect to other
// jobs.
typedef struct {
    GFunc function;
    gpointer data;
    char pushed, finished; // only their addresses are used
} PoolCall;

static void call_in_pool(gpointer item, gpointer data) {
    PoolCall *call = data;
    __tsan_acquire(&call->pushed);
    call->function(item, call->data);
    __tsan_release(&call->finished);
}

GThreadPool *WRAP(g_thread_pool_new)(GFunc function, gpointer data, gint max_threads,
                                     gboolean exclusive, GError **error) {
    PoolCall *call = g_new(PoolCall, 1);
    *call = (PoolCall){.function = function, .data = data};
    return REAL(g_thread_pool_new)(call_in_pool, call, max_threads, exclusive, error);
}

gboolean WRAP(g_thread_pool_push)(GThreadPool *pool, gpointer item, GError **error) {
    __tsan_release(&((PoolCall *)pool->user_data)->pushed);
    return REAL(g_thread_pool_push)(pool, item, error);
}

void WRAP(g_thread_pool_free)(GThreadPool *pool, gboolean immediate, gboolean wait) {
    g_autofree PoolCall *call = pool->user_data;
    REAL(g_thread_pool_free)(pool, immediate, wait);
    __tsan_acquire(&call->finished);
}

static thread_local GDestroyNotify clear_box;

static void clear_after_acquire(gpointer box) {
    __tsan_acquire(box);
    if (clear_box) {
        clear_box(box);
    }
}

void WRAP(g_atomic_rc_box_release_full)(gpointer box, GDestroyNotify clear) {
    __tsan_release(box);
    clear_box = clear;
    REAL(g_atomic_rc_box_release_full)(box, clear_after_acquire);
}
