// Device memory, which the host cannot touch, and pinned memory.
#include <cuda_runtime.h>

#include <cstdlib>
#include <map>
#include <sys/mman.h>
#include <unistd.h>

namespace {

using Allocations = std::map<char *, size_t, std::less<>>; // each one's start and size

const size_t page_bytes = sysconf(_SC_PAGESIZE);
Allocations on_device, pinned;
size_t device_bytes_used;
int open_accesses; // several when a stream waits for another

size_t round_up(size_t bytes, size_t unit) {
    return (bytes + unit - 1) / unit * unit;
}

char *get_page_start(const void *address) {
    return reinterpret_cast<char *>(reinterpret_cast<uintptr_t>(address) / page_bytes * page_bytes);
}

bool contains_range(const Allocations &allocations, const void *memory, size_t bytes) {
    const char *start = static_cast<const char *>(memory);
    auto after = allocations.upper_bound(start);
    return after != allocations.begin() &&
           start + bytes <= std::prev(after)->first + std::prev(after)->second;
}

} // namespace

namespace simulator {

void protect_device(int protection) {
    for (auto [start, bytes] : on_device) {
        mprotect(get_page_start(start), round_up(bytes, page_bytes), protection);
    }
}

bool is_device_page(const void *address) {
    return contains_range(on_device, get_page_start(address) + page_bytes - 256, 1);
}

DeviceAccess::DeviceAccess() {
    if (open_accesses++ == 0) {
        protect_device(PROT_READ | PROT_WRITE);
    }
}

DeviceAccess::~DeviceAccess() {
    if (--open_accesses == 0) {
        protect_device(PROT_NONE);
    }
}

bool require_device(const void *memory, size_t bytes, const char *what) {
    if (!contains_range(on_device, memory, bytes)) {
        fail("%s does not lie within one allocation of device memory", what);
    }
    return !get_failure();
}

// Any word above 2^32 that is the address of something mapped is taken to be a pointer.
void reject_host_pointers(const void *argument, size_t bytes) {
    for (size_t offset = 0; offset + sizeof(void *) <= bytes; offset += sizeof(void *)) {
        const void *word = nullptr;
        memcpy(&word, static_cast<const char *>(argument) + offset, sizeof word);
        if (reinterpret_cast<uintptr_t>(word) > UINT32_MAX && !contains_range(on_device, word, 0) &&
            msync(get_page_start(word), 1, MS_ASYNC) == 0) {
            fail("a kernel was given a host pointer, at byte %zu of an argument", offset);
        }
    }
}

} // namespace simulator

// An allocation has a page that is never accessible on each side, and ends close to the second.
cudaError_t cudaMalloc(void **memory, size_t bytes) {
    if (bytes > simulator::DEVICE_BYTES - device_bytes_used) {
        return cudaErrorMemoryAllocation;
    }
    size_t inner = round_up(bytes, page_bytes);
    void *mapped = mmap(nullptr, inner + 2 * page_bytes, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) {
        return cudaErrorMemoryAllocation;
    }
    char *first_page = static_cast<char *>(mapped) + page_bytes;
    mprotect(first_page, inner, PROT_WRITE);
    memset(first_page, 0xff, inner); // NaN as a float, and -1 as an index
    mprotect(first_page, inner, PROT_NONE);
    char *start = first_page + inner - round_up(bytes, 256);
    on_device[start] = bytes;
    device_bytes_used += bytes;
    *memory = start;
    return cudaGetLastError();
}

cudaError_t cudaFree(void *memory) {
    simulator::finish_all_streams();
    if (auto found = on_device.extract(static_cast<char *>(memory))) {
        munmap(get_page_start(memory) - page_bytes,
               round_up(found.mapped(), page_bytes) + 2 * page_bytes);
        device_bytes_used -= found.mapped();
    } else if (memory) {
        simulator::fail("cudaFree was given memory that is not allocated");
    }
    return cudaGetLastError();
}

cudaError_t cudaMallocHost(void **memory, size_t bytes) {
    *memory = malloc(bytes);
    if (!*memory) {
        return cudaErrorMemoryAllocation;
    }
    pinned[static_cast<char *>(*memory)] = bytes;
    return cudaGetLastError();
}

cudaError_t cudaFreeHost(void *memory) {
    simulator::finish_all_streams();
    pinned.erase(static_cast<char *>(memory));
    free(memory);
    return cudaGetLastError();
}

cudaError_t cudaMemsetAsync(void *memory, int byte, size_t bytes, cudaStream_t stream) {
    if (simulator::require_device(memory, bytes, "a memset")) {
        simulator::enqueue(stream, [=] { memset(memory, byte, bytes); });
    }
    return cudaGetLastError();
}

// Pinned memory is read or written only when the stream gets there.
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
    bool uploading = kind == cudaMemcpyHostToDevice;
    const void *host = uploading ? from : to;
    if (contains_range(on_device, host, 1)) {
        simulator::fail("the host's side of a copy is device memory");
    }
    if (!simulator::require_device(uploading ? to : from, bytes, "the device's side of a copy")) {
        return cudaGetLastError();
    }
    simulator::enqueue(stream, [=] { memcpy(to, from, bytes); });
    return contains_range(pinned, host, bytes) ? cudaGetLastError() : cudaStreamSynchronize(stream);
}
