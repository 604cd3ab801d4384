// A CUDA simulator for tests, which runs the real .cu sources on the CPU. It checks their logic,
// not their speed or a GPU's own rounding. include/ declares the CUDA API on top of it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x_ = 1, unsigned y_ = 1, unsigned z_ = 1) : x(x_), y(y_), z(z_) {
    }
};

#pragma GCC visibility push(hidden)

extern dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace simulator {

// Records a fault. The first one stays, stops all work, and is the error of every later call.
void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *get_failure(); // or NULL

// memory.cpp. Device memory starts as poison, and can be touched only while a DeviceAccess lives.
struct DeviceAccess {
    DeviceAccess();
    ~DeviceAccess();
};
constexpr size_t DEVICE_BYTES = size_t(8) << 30;
bool require_device(const void *memory, size_t bytes, const char *what); // fails otherwise
void reject_host_pointers(const void *argument, size_t bytes);

bool is_device_page(const void *address);
void protect_device(int protection);

// traffic.cpp. From the first call of count_traffic on, GEMMs only touch their operands and write
// zeros, as their arithmetic would take minutes.
size_t count_traffic(); // returns the bytes that have been read and written since then
bool is_counting_traffic();
void run_counted(const std::function<void()> &work);

// stream.cpp. Work waits in its stream until the host waits for it, the latest that CUDA allows.
struct Stream;
void enqueue(Stream *stream, std::function<void()> work);
void finish_all_streams();

// grid.cpp
struct Grid {
    dim3 blocks, threads;
    size_t shared_bytes;
};
void allow_shared_bytes(const void *kernel, size_t bytes);
void launch(Stream *stream, Grid grid, const void *kernel, std::function<void()> thread);
void block_barrier(int line);
// Waits for the whole warp, and returns every lane's value.
const uint32_t *warp_exchange(unsigned mask, uint32_t value, int line);
using LaneWords = std::array<uint32_t, 6>;
const LaneWords *warp_exchange_words(LaneWords words, int line);
// Fails unless `address` is that of 16 aligned bytes of this launch's shared memory.
void require_shared_vector(const void *address, int line);
// A thread's asynchronous copies of 16 bytes, which are zeros if `source` is NULL. The destination
// is poisoned at once and written only when the thread waits, the two extremes that CUDA allows.
void start_copy(void *destination, const void *source);
void finish_copies();

} // namespace simulator

#pragma GCC visibility pop
