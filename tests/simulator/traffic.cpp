// Counts global-memory traffic. Before each kernel, copy or GEMM all device memory is protected, so
// the first read and the first write of each page fault once. The count is therefore the compulsory
// traffic of a roofline model: what a perfect cache, emptied between kernels, would still move.
#include "tests/simulator/simulator.h"

#include <csignal>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

namespace simulator {
namespace {

constexpr greg_t PAGE_FAULT_IS_WRITE = 2; // a bit of x86's page-fault error code

const size_t page_bytes = sysconf(_SC_PAGESIZE);
bool is_counting;
size_t traffic_bytes;

void count_page(int, siginfo_t *fault, void *context) {
    if (!is_device_page(fault->si_addr)) {
        signal(SIGSEGV, SIG_DFL); // the access faults again, fatally
        return;
    }
    bool is_write =
        static_cast<ucontext_t *>(context)->uc_mcontext.gregs[REG_ERR] & PAGE_FAULT_IS_WRITE;
    uintptr_t page = reinterpret_cast<uintptr_t>(fault->si_addr) / page_bytes * page_bytes;
    if (mprotect(reinterpret_cast<void *>(page), page_bytes,
                 is_write ? PROT_READ | PROT_WRITE : PROT_READ) != 0) {
        signal(SIGSEGV, SIG_DFL);
    }
    traffic_bytes += page_bytes;
}

} // namespace

size_t count_traffic() {
    finish_all_streams();
    is_counting = true;
    return traffic_bytes;
}

bool is_counting_traffic() {
    return is_counting;
}

void run_counted(const std::function<void()> &work) {
    struct sigaction counter = {}, previous = {};
    counter.sa_sigaction = count_page;
    counter.sa_flags = SA_SIGINFO;
    protect_device(PROT_NONE);
    sigaction(SIGSEGV, &counter, &previous);
    work();
    sigaction(SIGSEGV, &previous, nullptr);
}

} // namespace simulator
