// The executable. Everything else is in librtlens, which leaves the allocator's settings alone.
#include "include/rtlens/rtlens.h"

#include <malloc.h>

int main(int argument_count, char **arguments) {
    // Each training step allocates and frees about the same host memory. If malloc returned it to
    // the kernel each time, the page faults would cost more than building a graph's CSR adjacency.
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 128 << 20);
    return rtlens_run_program(argument_count, arguments);
}
