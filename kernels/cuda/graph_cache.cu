#include "kernels/cuda/side_stream.cuh"

#include "kernels/graph_limits.h"

static void issue_all(const GraphCache &graph_cache) {
    for (const std::function<void()> &work : graph_cache.work) {
        work();
    }
}

static cudaGraphExec_t capture_graph(CudaState *state) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    if (CUDA_CALL(state, cudaStreamBeginCapture, state->stream, cudaStreamCaptureModeThreadLocal)) {
        issue_all(*state->graph_cache);
        if (CUDA_CALL(state, cudaStreamEndCapture, state->stream, &graph)) {
            CUDA_CALL(state, cudaGraphInstantiateWithFlags, &executable, graph, 0);
            cudaGraphDestroy(graph);
        }
    }
    return executable;
}

static void insert_key(GraphCache &graph_cache) {
    if (graph_cache.graphs.size() == MAX_CACHED_GRAPHS &&
        std::erase_if(graph_cache.graphs, [](const auto &step) { return !step.second; }) == 0) {
        for (const auto &[key, graph] : graph_cache.graphs) {
            cudaGraphExecDestroy(graph); // a launch in flight completes first
        }
        graph_cache.graphs.clear();
    }
    graph_cache.graphs[graph_cache.key] = nullptr;
}

// A new key launches directly, which also lets cuBLAS load its kernels outside a capture.
static void run_deferred(CudaState *state) {
    GraphCache &graph_cache = *state->graph_cache;
    auto entry = graph_cache.graphs.find(graph_cache.key);
    if (entry == graph_cache.graphs.end()) {
        issue_all(graph_cache);
        insert_key(graph_cache);
        return;
    }
    if (!entry->second) {
        entry->second = capture_graph(state);
    }
    if (entry->second) {
        CUDA_CALL(state, cudaGraphLaunch, entry->second, state->stream);
    }
}

void cuda_flush(CudaState *state) {
    side_stream_join(state);
    GraphCache &graph_cache = *state->graph_cache;
    if (graph_cache.issue_uploads) {
        graph_cache.issue_uploads();
    }
    if (!graph_cache.work.empty() && !state->failure[0]) {
        run_deferred(state);
    }
    graph_cache.is_capturing = false;
    graph_cache.key.clear();
    graph_cache.work.clear();
}
