// Commits the fault that its argument names, to test that the simulator detects each one. It prints
// the error and exits with 1, or exits with 0 if there was none.
#include "kernels/cuda/row_fragment.cuh"

#include <string>

constexpr int THREADS = 2 * WARP;

enum Barrier { NO_BARRIER, WARP_BARRIER, BLOCK_BARRIER };

// Thread i takes the value of thread i + distance, where there is one in its group.
static __global__ void shift_values(float *y, int distance, int group, Barrier barrier) {
    float *values = get_shared_memory<float>();
    int self = threadIdx.x;
    values[self] = self;
    if (barrier == BLOCK_BARRIER) {
        __syncthreads();
    } else if (barrier == WARP_BARRIER) {
        __syncwarp();
    }
    int other = self % group + distance;
    y[self] = other >= 0 && other < group ? values[self + distance] - distance : self;
}

static __global__ void wait_if_below(unsigned limit) {
    if (threadIdx.x < limit) {
        __syncthreads();
    }
}

static __global__ void copy_float4(float *y, const float *x) {
    store_float4(y, load_float4(x));
}

static void inject_fault(const std::string &name, const KernelContext *context, float *y) {
    Launch shape = {"faulty_kernel", 1, THREADS, THREADS * sizeof(float)};
    alignas(16) float host[4] = {};
    if (name == "none") {
        launch(context, shape, shift_values, y, WARP, THREADS, BLOCK_BARRIER);
    } else if (name == "block-barrier-up" || name == "block-barrier-down") {
        launch(context, shape, shift_values, y, name.ends_with("up") ? WARP : -WARP, THREADS,
               WARP_BARRIER);
    } else if (name == "warp-barrier-up" || name == "warp-barrier-down") {
        launch(context, shape, shift_values, y, name.ends_with("up") ? 1 : -1, WARP, NO_BARRIER);
    } else if (name == "divergent-warps" || name == "divergent-lanes") {
        launch(context, shape, wait_if_below, name.ends_with("warps") ? WARP : 5);
    } else if (name == "shared-overrun") {
        launch(context, {"faulty_kernel", 1, THREADS, 64}, shift_values, y, 0, THREADS,
               BLOCK_BARRIER);
    } else if (name == "shared-limit") {
        cudaLaunchConfig_t config = {1, THREADS, 49 << 10, get_cuda_state(context)->stream};
        cudaLaunchKernelEx(&config, wait_if_below, 0);
    } else if (name == "grid-limit") {
        launch(context, {"faulty_kernel", dim3(1, 65536), THREADS}, wait_if_below, 0);
    } else if (name == "block-limit") {
        launch(context, {"faulty_kernel", 1, 1056}, wait_if_below, 0);
    } else if (name == "host-pointer") {
        launch(context, shape, copy_float4, y, host);
    } else if (name == "host-dereference") {
        *y = 1;
    } else if (name == "misaligned" || name == "device-overrun") {
        launch(context, shape, copy_float4, y, y + (name == "misaligned" ? 5 : THREADS));
    } // Any other name leaves y unwritten.
}

int main(int argc, char **argv) {
    GraphCache graph_cache = {};
    CudaState state = {};
    state.graph_cache = &graph_cache;
    KernelContext context = {&state, nullptr, nullptr};
    void *y = nullptr;
    float actual[THREADS] = {};
    cudaStreamCreateWithFlags(&state.stream, cudaStreamNonBlocking);
    cudaMalloc(&y, sizeof actual);
    inject_fault(argc > 1 ? argv[1] : "", &context, static_cast<float *>(y));
    if (!CUDA_CALL(&state, cudaMemcpyAsync, actual, y, sizeof actual, cudaMemcpyDeviceToHost,
                   state.stream)) {
        puts(state.failure);
        return 1;
    }
    for (int i = 0; i < THREADS; i++) {
        if (actual[i] != i) {
            printf("thread %d has %f\n", i, actual[i]);
            return 1;
        }
    }
    return 0;
}
