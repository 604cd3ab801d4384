// A CUPTI profiler for hosts without Nsight Systems. At exit it prints to stderr the fraction of
// the time in which the GPU was busy, and the time of each kernel.
// usage: CUDA_INJECTION64_PATH=librtlens_profile.so COMMAND...
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cupti.h>
#include <cxxabi.h>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

namespace {

constexpr size_t BUFFER_BYTES = 16 << 20;
constexpr size_t MAX_PRINTED_ROWS = 30;

struct KernelTime {
    std::string name;
    uint64_t nanoseconds, call_count;
};

struct Profile {
    std::mutex lock;
    std::unordered_map<std::string, KernelTime> kernels;
    std::vector<std::pair<uint64_t, uint64_t>> intervals;
};
Profile *const profile = new Profile(); // never destroyed, as CUPTI delivers records during exit

template <typename Activity> void add_activity(const char *name, const CUpti_Activity *record) {
    const auto *activity = reinterpret_cast<const Activity *>(record);
    KernelTime &kernel = profile->kernels[name];
    kernel.nanoseconds += activity->end - activity->start;
    kernel.call_count++;
    profile->intervals.emplace_back(activity->start, activity->end);
}

void CUPTIAPI provide_buffer(uint8_t **buffer, size_t *size, size_t *max_record_count) {
    *buffer = new uint8_t[BUFFER_BYTES];
    *size = BUFFER_BYTES;
    *max_record_count = 0; // no limit
}

void CUPTIAPI consume_buffer(CUcontext, uint32_t, uint8_t *buffer, size_t, size_t used_bytes) {
    std::scoped_lock guard(profile->lock);
    for (CUpti_Activity *record = nullptr;
         cuptiActivityGetNextRecord(buffer, used_bytes, &record) == CUPTI_SUCCESS;) {
        if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
            add_activity<CUpti_ActivityMemcpy6>("memcpy", record);
        } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
            add_activity<CUpti_ActivityMemset4>("memset", record);
        } else {
            using Kernel = CUpti_ActivityKernel10;
            add_activity<Kernel>(reinterpret_cast<Kernel *>(record)->name, record);
        }
    }
    delete[] buffer;
}

// Work on different streams overlaps, so the busy time is the union of the intervals.
void print_busy_time() {
    std::ranges::sort(profile->intervals);
    uint64_t start = profile->intervals.front().first;
    uint64_t end = start;
    uint64_t busy = 0;
    for (auto [from, to] : profile->intervals) {
        busy += std::max(to, end) - std::max(from, end);
        end = std::max(to, end);
    }
    fprintf(stderr, "GPU busy %.1f%%: %.1f of %.1f ms, in %zu kernels and copies\n",
            100.0 * busy / (end - start), busy / 1e6, (end - start) / 1e6,
            profile->intervals.size());
}

void print_profile() {
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (profile->intervals.empty()) {
        return;
    }
    print_busy_time();
    std::vector<KernelTime> rows;
    for (const auto &[name, kernel] : profile->kernels) {
        char *demangled = abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr);
        rows.push_back({demangled ? demangled : name, kernel.nanoseconds, kernel.call_count});
        free(demangled);
    }
    std::ranges::sort(rows, std::greater(), &KernelTime::nanoseconds);
    rows.resize(std::min(rows.size(), MAX_PRINTED_ROWS));
    fprintf(stderr, "%9s %8s %9s  kernel\n", "total ms", "calls", "us/call");
    for (const KernelTime &row : rows) {
        fprintf(stderr, "%9.2f %8lu %9.1f  %.72s\n", row.nanoseconds / 1e6, row.call_count,
                row.nanoseconds / 1e3 / row.call_count, row.name.c_str());
    }
}

} // namespace

// The driver's name for the entry point.
extern "C" int InitializeInjection() {
    cuptiActivityRegisterCallbacks(provide_buffer, consume_buffer);
    for (CUpti_ActivityKind kind : {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                    CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET}) {
        cuptiActivityEnable(kind);
    }
    return atexit(print_profile) == 0;
}
