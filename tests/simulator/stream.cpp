// The simulated device, its faults, and its streams, events and graphs.
#include <cuda_runtime.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <set>

struct SimulatedGraph {
    std::deque<std::function<void()>> work;
};

namespace simulator {

struct Stream {
    std::deque<std::function<void()>> waiting;
    size_t finished = 0;
    SimulatedGraph *capture = nullptr;

    size_t enqueued() const {
        return finished + waiting.size();
    }

    void run_until(size_t count) {
        if (finished >= count) {
            return;
        }
        DeviceAccess access;
        for (; finished < count; finished++, waiting.pop_front()) {
            if (!get_failure()) {
                is_counting_traffic() ? run_counted(waiting.front()) : waiting.front()();
            }
        }
    }
};

static char first_failure[256];
static std::set<Stream *> streams;

void fail(const char *format, ...) {
    if (!get_failure()) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(first_failure, sizeof first_failure, format, arguments);
        va_end(arguments);
    }
}

const char *get_failure() {
    return first_failure[0] ? first_failure : nullptr;
}

void enqueue(Stream *stream, std::function<void()> work) {
    if (streams.contains(stream)) {
        (stream->capture ? stream->capture->work : stream->waiting).push_back(std::move(work));
    } else {
        fail("work was given to the default stream, or to one that does not exist");
    }
}

void finish_all_streams() {
    for (Stream *stream : streams) {
        cudaStreamSynchronize(stream);
    }
}

} // namespace simulator

struct SimulatedEvent {
    cudaStream_t stream;
    size_t position;
    SimulatedGraph *capture; // of the stream, when the event was recorded
};

cudaError_t cudaGetLastError() {
    return simulator::get_failure() ? cudaErrorLaunchFailure : cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t error) {
    const char *const texts[] = {"no error", "out of memory", "the driver is too old",
                                 "invalid device ordinal", simulator::get_failure()};
    return texts[error];
}

cudaError_t cudaDriverGetVersion(int *version) {
    *version = CUDART_VERSION;
    return cudaSuccess;
}

static int current_device;

static int get_device_count() {
    const char *count = getenv("SIMULATED_GPUS");
    return count ? static_cast<int>(strtol(count, nullptr, 10)) : 1;
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = get_device_count();
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int ordinal) {
    current_device = ordinal;
    return ordinal < get_device_count() ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaGetDevice(int *ordinal) {
    *ordinal = current_device;
    return cudaSuccess;
}

// With so few multiprocessors, small cases take the paths that large ones take on hardware.
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int ordinal) {
    *properties = {"simulator, not a GPU", simulator::DEVICE_BYTES, 8, 0, 4, {}};
    properties->uuid[0] = static_cast<char>(ordinal);
    return ordinal < get_device_count() ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr, int ordinal) {
    cudaDeviceProp properties;
    cudaError_t error = cudaGetDeviceProperties(&properties, ordinal);
    *value = properties.multiProcessorCount;
    return error;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned) {
    *stream = *simulator::streams.insert(new simulator::Stream()).first;
    return cudaGetLastError();
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *lowest, int *highest) {
    *lowest = *highest = 0;
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int) {
    return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, void (*function)(void *), void *argument) {
    simulator::enqueue(stream, [=] { function(argument); });
    return cudaGetLastError();
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    cudaStreamSynchronize(stream);
    simulator::streams.erase(stream);
    delete stream;
    return cudaGetLastError();
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    if (stream->capture) {
        simulator::fail("the host waited for a stream that is being captured");
    }
    stream->run_until(stream->enqueued());
    return cudaGetLastError();
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned) {
    *event = new SimulatedEvent();
    return cudaGetLastError();
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    delete event;
    return cudaGetLastError();
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    *event = {stream, stream->enqueued(), stream->capture};
    return cudaGetLastError();
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    if (event->stream) {
        event->stream->run_until(event->position);
    }
    return cudaGetLastError();
}

// The wait is for the event as it stands now, whatever is recorded in it later.
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
    if (event->capture) { // the stream joins the capture, whose work runs in the order of issue
        stream->capture = event->capture;
        return cudaGetLastError();
    }
    simulator::enqueue(stream, [recorded = *event]() mutable {
        if (simulator::streams.contains(recorded.stream)) {
            cudaEventSynchronize(&recorded);
        }
    });
    return cudaGetLastError();
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
    stream->capture = new SimulatedGraph();
    return cudaGetLastError();
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    *graph = stream->capture;
    for (cudaStream_t joined : simulator::streams) {
        joined->capture = joined->capture == *graph ? nullptr : joined->capture;
    }
    return cudaGetLastError();
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph,
                                          unsigned long long) {
    *executable = new SimulatedGraph(*graph);
    return cudaGetLastError();
}

// For the test that steps are replayed.
extern "C" {
__attribute__((visibility("default"))) int simulated_graph_launches;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
    simulated_graph_launches++;
    for (const std::function<void()> &work : executable->work) {
        simulator::enqueue(stream, work);
    }
    return cudaGetLastError();
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    delete graph;
    return cudaGetLastError();
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
    return cudaGraphDestroy(executable);
}
