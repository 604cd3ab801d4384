// Runs a grid: a block at a time, a fiber for each thread.
//
// Each warp runs alone as far as the next block barrier, and each lane as far as the next point
// that its warp must reach together. So threads drift as far apart as CUDA lets them, and a missing
// barrier shows in one of the two orders. RTLENS_SIMULATOR_SCHEDULE=reversed chooses the other.
#include "tests/simulator/simulator.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <sys/mman.h>
#include <ucontext.h>
#include <vector>

constexpr size_t DEFAULT_SHARED_BYTES = 48 << 10;
constexpr size_t MAX_SHARED_BYTES = 99 << 10; // the minimum among the supported GPUs

dim3 threadIdx, blockIdx, blockDim, gridDim;
// What kernels declare as `extern __shared__`. The part that a launch did not ask for is a guard.
alignas(128) unsigned char shared_bytes[2 * MAX_SHARED_BYTES];

namespace simulator {
namespace {

constexpr unsigned WARP = 32;
constexpr unsigned MAX_THREADS = 1024;
constexpr size_t STACK_BYTES = 64 << 10;
constexpr unsigned char POISON = 0xff;

enum class Wait { FOR_WARP, FOR_BLOCK, AT_END };

struct SyncPoint {
    Wait wait;
    int line;
    bool operator==(const SyncPoint &) const = default;
};

struct Fiber {
    void *resume[5]; // for __builtin_setjmp, which saves far less than swapcontext
    SyncPoint sync_point;
    unsigned exchanges;
    std::vector<std::pair<void *, const void *>> pending_copies;
};

Fiber fibers[MAX_THREADS], scheduler;
unsigned fibers_started;
uint32_t exchanged[2][WARP]; // two rounds, since a lane may be one ahead of the slowest reader
LaneWords exchanged_words[2][WARP];
size_t launch_shared_bytes;
const std::function<void()> *thread_body;
std::map<const void *, size_t> allowed_shared_bytes;

const char *const schedule = getenv("RTLENS_SIMULATOR_SCHEDULE");
const bool reversed = schedule && strcmp(schedule, "reversed") == 0;

unsigned apply_schedule(unsigned index, unsigned count) {
    return reversed ? count - 1 - index : index;
}

// __builtin_longjmp may not share a function with its __builtin_setjmp.
[[gnu::noipa]] void resume_fiber(Fiber &to) {
    __builtin_longjmp(to.resume, 1);
}

[[gnu::noipa]] void switch_fibers(Fiber &from, Fiber &to) {
    if (!__builtin_setjmp(from.resume)) {
        resume_fiber(to);
    }
}

// Yields to the warp's next lane, and after the last to the scheduler.
void yield_fiber(SyncPoint sync_point) {
    Fiber &self = fibers[threadIdx.x];
    self.sync_point = sync_point;
    if (threadIdx.x % WARP == apply_schedule(WARP - 1, WARP)) {
        switch_fibers(self, scheduler);
    } else {
        threadIdx.x += reversed ? -1 : 1;
        switch_fibers(self, fibers[threadIdx.x]);
    }
}

void fiber_main() {
    switch_fibers(fibers[fibers_started], scheduler);
    for (;;) {
        (*thread_body)();
        yield_fiber({Wait::AT_END, 0});
    }
}

[[gnu::noipa]] void start_fiber() {
    char *stack = static_cast<char *>(
        mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(stack, 1, PROT_NONE);
    ucontext_t context;
    getcontext(&context);
    // Staggered tops keep the stacks out of one another's cache sets.
    context.uc_stack = {stack, 0, STACK_BYTES - fibers_started % WARP * 448};
    makecontext(&context, fiber_main, 0);
    if (!__builtin_setjmp(scheduler.resume)) {
        setcontext(&context);
    }
    fibers_started++;
}

SyncPoint run_warp(unsigned warp) {
    Fiber *lanes = fibers + warp * WARP;
    do {
        threadIdx.x = warp * WARP + apply_schedule(0, WARP);
        switch_fibers(scheduler, fibers[threadIdx.x]);
        for (unsigned lane = 1; lane < WARP; lane++) {
            if (lanes[lane].sync_point != lanes[0].sync_point) {
                fail("a warp's lanes diverge, to lines %d and %d (0 is the kernel's end)",
                     lanes[0].sync_point.line, lanes[lane].sync_point.line);
            }
        }
    } while (lanes[0].sync_point.wait == Wait::FOR_WARP && !get_failure());
    return lanes[0].sync_point;
}

void run_block() {
    unsigned warps = blockDim.x / WARP;
    for (unsigned thread = 0; thread < blockDim.x; thread++) {
        fibers[thread].exchanges = 0;
        fibers[thread].pending_copies.clear();
    }
    for (SyncPoint first = {}; first.wait != Wait::AT_END && !get_failure();) {
        first = run_warp(apply_schedule(0, warps));
        for (unsigned i = 1; i < warps && !get_failure(); i++) {
            if (SyncPoint sync_point = run_warp(apply_schedule(i, warps)); sync_point != first) {
                fail("a block's warps diverge, to lines %d and %d (0 is the kernel's end)",
                     first.line, sync_point.line);
            }
        }
    }
}

void run_grid(const Grid &grid, const std::function<void()> &thread) {
    gridDim = grid.blocks;
    blockDim = grid.threads;
    threadIdx = {0, 0, 0};
    thread_body = &thread;
    launch_shared_bytes = grid.shared_bytes;
    while (fibers_started < blockDim.x) {
        start_fiber();
    }
    memset(shared_bytes, POISON, sizeof shared_bytes);
    unsigned blocks = gridDim.x * gridDim.y * gridDim.z;
    for (unsigned i = 0; i < blocks && !get_failure(); i++) {
        unsigned block = apply_schedule(i, blocks);
        blockIdx = {block % gridDim.x, block / gridDim.x % gridDim.y,
                    block / gridDim.x / gridDim.y};
        memset(shared_bytes, POISON, grid.shared_bytes);
        run_block();
    }
    const unsigned char *guard = shared_bytes + grid.shared_bytes;
    if (*guard != POISON || memcmp(guard, guard + 1, sizeof shared_bytes - grid.shared_bytes - 1)) {
        fail("a kernel wrote past its %zu bytes of shared memory", grid.shared_bytes);
    }
}

} // namespace

void block_barrier(int line) {
    yield_fiber({Wait::FOR_BLOCK, line});
}

const uint32_t *warp_exchange(unsigned mask, uint32_t value, int line) {
    if (mask != ~0U) {
        fail("only whole warps are simulated, unlike the mask at line %d", line);
    }
    uint32_t *values = exchanged[fibers[threadIdx.x].exchanges++ % 2];
    values[threadIdx.x % WARP] = value;
    yield_fiber({Wait::FOR_WARP, line});
    return values;
}

const LaneWords *warp_exchange_words(LaneWords words, int line) {
    LaneWords *lanes = exchanged_words[fibers[threadIdx.x].exchanges++ % 2];
    lanes[threadIdx.x % WARP] = words;
    yield_fiber({Wait::FOR_WARP, line});
    return lanes;
}

void require_shared_vector(const void *address, int line) {
    size_t offset = static_cast<const unsigned char *>(address) - shared_bytes;
    if (offset % 16 || offset >= launch_shared_bytes) {
        fail("the address at line %d is not 16-byte-aligned shared memory", line);
    }
}

void start_copy(void *destination, const void *source) {
    memset(destination, POISON, 16);
    fibers[threadIdx.x].pending_copies.emplace_back(destination, source);
}

void finish_copies() {
    static const char zeros[16] = {};
    for (auto [destination, source] : fibers[threadIdx.x].pending_copies) {
        memcpy(destination, source ? source : zeros, sizeof zeros);
    }
    fibers[threadIdx.x].pending_copies.clear();
}

void allow_shared_bytes(const void *kernel, size_t bytes) {
    allowed_shared_bytes[kernel] = std::min(bytes, MAX_SHARED_BYTES);
}

void launch(Stream *stream, Grid grid, const void *kernel, std::function<void()> thread) {
    dim3 blocks = grid.blocks;
    dim3 threads = grid.threads;
    size_t allowed = allowed_shared_bytes.try_emplace(kernel, DEFAULT_SHARED_BYTES).first->second;
    if (!blocks.x || !blocks.y || !blocks.z || blocks.x > INT32_MAX || blocks.y > UINT16_MAX ||
        blocks.z > UINT16_MAX) {
        fail("a grid of %u x %u x %u blocks is out of bounds", blocks.x, blocks.y, blocks.z);
    } else if (!threads.x || threads.x > MAX_THREADS || threads.x % WARP ||
               threads.y * threads.z != 1) {
        fail("a block must be one row of whole warps, and at most %u threads", MAX_THREADS);
    } else if (grid.shared_bytes > allowed) {
        fail("a launch asks for %zu bytes of shared memory, over its limit of %zu",
             grid.shared_bytes, allowed);
    }
    enqueue(stream, [grid, body = std::move(thread)] { run_grid(grid, body); });
}

} // namespace simulator
