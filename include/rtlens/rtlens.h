// The C API of rtlens: locate a change, trace a signal, and screen for Trojans. See
// docs/library.md.
//
// Options. Start from the struct's RTLENS_*_OPTIONS_INIT, which sets `size`, its version. Fields
// are only ever appended, and the library uses the defaults for those past `size`. A field has the
// meaning of the command-line option in its comment. A list is NULL-terminated, and NULL is empty.
// Strings and lists need to be valid only during the call.
//
// Threads. One thread at a time may use a context. Different contexts may be used concurrently.
#ifndef RTLENS_RTLENS_H
#define RTLENS_RTLENS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The values are the program's exit statuses.
typedef enum { RTLENS_OK = 0, RTLENS_FAILED = 1, RTLENS_BAD_INPUT = 2 } rtlens_status;

// Returns the library's version, such as "0.1.0".
const char *rtlens_get_version(void);

// Returns the message of this thread's last failed call. It is valid until the thread's next call.
const char *rtlens_get_error_message(void);

typedef enum { RTLENS_LOG_INFO, RTLENS_LOG_WARNING, RTLENS_LOG_ERROR } rtlens_log_level;
typedef void rtlens_log_callback(rtlens_log_level level, const char *message, void *user_data);

// Sends the progress and warnings of all contexts to `callback`, or to stderr (the default) if it
// is NULL. The callback may run on any thread, one call at a time, and must not call the library.
void rtlens_set_log_callback(rtlens_log_callback *callback, void *user_data);

// ---- Contexts ----

// Keeps models and parsed files in memory between calls. Every call checks the RTL for changes;
// file lists are read once, by rtlens_context_open.
typedef struct rtlens_context rtlens_context;

typedef struct {
    size_t size;
    const char *model;                      // locate's --model; NULL for "lite"
    const char *device;                     // --device; NULL for "auto"
    const char *kinds;                      // --kinds, separated by commas
    const char *repository;                 // --repo
    const char *const *defines;             // -D
    const char *const *include_directories; // -I
    const char *const *file_lists;          // -f
    const char *const *relative_file_lists; // -F
    const char *const *exclude;             // --exclude
    const char *const *root_directories;    // if any, no RTL outside these is read
    bool no_cache;                          // --no-cache
} rtlens_context_options;
#define RTLENS_CONTEXT_OPTIONS_INIT {.size = sizeof(rtlens_context_options)}

// `options` may be NULL. Models are loaded by the first call that needs them.
rtlens_status rtlens_context_open(rtlens_context **context, const rtlens_context_options *options);
void rtlens_context_close(rtlens_context *context); // accepts NULL

// ---- Results ----

// A call sets *result only if it returns RTLENS_OK. A result does not depend on its context.
typedef struct rtlens_result rtlens_result;

typedef enum {
    RTLENS_FORMAT_JSON, // one JSON document
    RTLENS_FORMAT_TEXT,
    RTLENS_FORMAT_COLORED_TEXT, // with ANSI escape sequences, where the command has colors
    RTLENS_FORMAT_JSON_LINES,   // trace only
    RTLENS_FORMAT_SARIF,        // scan only
} rtlens_format;

// Returns what the command prints in the requested format. `result` owns the string.
const char *rtlens_result_get_output(const rtlens_result *result);
// Returns why a scan did not pass its `fail_at`, or NULL. `result` owns the string.
const char *rtlens_result_get_gate_failure(const rtlens_result *result);
void rtlens_result_free(rtlens_result *result); // accepts NULL

// ---- locate ----

typedef struct {
    size_t size;
    const char *request;
    const char *const *paths; // none for the working directory
    const char *revision;     // --rev
    int top_k;                // --top
    rtlens_format format;
    const char *id_json;     // a JSON value for the result's "id"; NULL for null
    bool omits_listed_files; // whether `paths` replace the files of the context's file lists
    const char *diff;        // in place of `request`: the text of a unified diff, as for --diff
} rtlens_locate_options;
#define RTLENS_LOCATE_OPTIONS_INIT {.size = sizeof(rtlens_locate_options), .top_k = 10}

rtlens_status rtlens_locate(rtlens_result **result, rtlens_context *context,
                            const rtlens_locate_options *options);

// Validates `options`, except for the request and the paths, and loads the model, so that errors
// are reported before the first request. Calling it is optional.
rtlens_status rtlens_prepare_locate(rtlens_context *context, const rtlens_locate_options *options);

// ---- trace ----

typedef struct {
    size_t size;
    const char *name;
    const char *const *paths;  // none for the working directory
    const char *revision;      // as locate's --rev
    const char *direction;     // --direction; NULL for "drivers"
    const char *target_module; // --to
    int depth;                 // --depth; 0 for no limit
    int max_step_count;        // 0 for no limit; the deepest steps are dropped first
    bool includes_clocks;      // --clocks
    rtlens_format format;
} rtlens_trace_options;
#define RTLENS_TRACE_OPTIONS_INIT {.size = sizeof(rtlens_trace_options), .depth = 3}

rtlens_status rtlens_trace(rtlens_result **result, rtlens_context *context,
                           const rtlens_trace_options *options);

// ---- scan ----

typedef struct {
    size_t size;
    const char *const *paths;
    const char *const *trusted_paths; // --against
    const char *const *allowed_gaps;  // --allow-unread
    const char *model;                // --model; NULL for the built-in one
    const char *method;               // --method
    const char *combiner;             // --combine
    double confidence;                // --confidence
    const double *fail_at;            // --fail-at; NULL for none
    int top_k;                        // --top
    rtlens_format format;
    const char *trusted_revision; // --against-rev
    const char *baseline;         // --baseline
} rtlens_scan_options;
#define RTLENS_SCAN_OPTIONS_INIT                                                                   \
    {.size = sizeof(rtlens_scan_options), .confidence = 0.95, .top_k = 5}

rtlens_status rtlens_scan(rtlens_result **result, rtlens_context *context,
                          const rtlens_scan_options *options);

// ---- embed ----

typedef struct {
    size_t size;
    const char *const *texts;
    const char *role;   // --role; NULL for "plain"
    const char *prompt; // --prompt; NULL for the model's
    int max_tokens;     // --max-tokens; 0 for the model's own length
} rtlens_embed_options;
#define RTLENS_EMBED_OPTIONS_INIT {.size = sizeof(rtlens_embed_options)}

// Embeds with the context's model, which may also be a pretrained encoder's hub name or directory.
// The result has vectors, and its output is empty.
rtlens_status rtlens_embed(rtlens_result **result, rtlens_context *context,
                           const rtlens_embed_options *options);

// Returns the row-major matrix with a row for each text, which `result` owns. For the result of
// another call, the counts are 0.
const float *rtlens_result_get_vectors(const rtlens_result *result, size_t *row_count,
                                       size_t *column_count);

// ---- Arrays ----

typedef enum {
    RTLENS_UINT8,
    RTLENS_INT32,
    RTLENS_INT64,
    RTLENS_FLOAT32,
    RTLENS_STRING, // each element is a `const char *`
} rtlens_element_type;

typedef struct {
    const char *name;
    rtlens_element_type type;
    int rank;        // 1 or 2
    size_t shape[2]; // row-major; shape[1] is 1 if `rank` is 1
    void *data;
} rtlens_array;

// Named arrays in host memory, which the caller may modify. They depend on no other object.
typedef struct rtlens_arrays rtlens_arrays;

// Returns NULL if `index` is past the last array.
const rtlens_array *rtlens_arrays_get(const rtlens_arrays *arrays, size_t index);
void rtlens_arrays_free(rtlens_arrays *arrays); // accepts NULL

// ---- Datasets ----

// A dataset that `rtlens mine` wrote. Threads may share one. docs/python.md lists the arrays.
typedef struct rtlens_dataset rtlens_dataset;

// `reads_sites` selects the requests that are labeled with hunks, instead of blocks.
rtlens_status rtlens_dataset_open(rtlens_dataset **dataset, const char *directory,
                                  bool reads_sites);
void rtlens_dataset_close(rtlens_dataset *dataset); // accepts NULL
size_t rtlens_dataset_count_snapshots(const rtlens_dataset *dataset);
rtlens_status rtlens_dataset_read_requests(rtlens_arrays **arrays, rtlens_dataset *dataset);
rtlens_status rtlens_dataset_read_snapshot(rtlens_arrays **arrays, rtlens_dataset *dataset,
                                           int64_t snapshot);

// ---- GATv2 on the caller's memory ----

// Groups a graph's edges for the kernels, dropping self loops and merging duplicates. `edge_index`
// is [2, edge_count], sources and then targets. `edge_types` is [edge_count], or NULL for type 0.
// The arrays are the members of an rtlens_adjacency by target, named "by_target.offsets" and so on;
// the same by source if `includes_by_source`; and "type_fractions" [nodes, types], each type's
// fraction of a node's incoming edges.
rtlens_status rtlens_gatv2_group_edges(rtlens_arrays **arrays, int64_t node_count,
                                       int64_t type_count, const int64_t *edge_index,
                                       const int64_t *edge_types, int64_t edge_count,
                                       bool includes_by_source);

typedef struct {
    const int32_t *offsets, *neighbors;
    const uint8_t *types;
    const float *log_counts;
} rtlens_adjacency;

// The message passing of a GATv2 layer. For an edge j -> i of type t, in each head:
//   score = attention . LeakyReLU_0.2(source[j] + target[i] + table[t])
// Each node also has a self loop, which uses loop[i] for table[t], and y[i] is the sum over its
// edges of softmax(score) source[j]. Every pointer is to contiguous memory of the device that runs
// the op, 16-byte aligned on a GPU.
typedef struct {
    size_t size;
    bool uses_cuda;             // on the calling thread's current device; otherwise on the CPU
    bool allows_bf16;           // lets a GPU round operands to bf16, for its tensor cores
    void *stream;               // the cudaStream_t on which the work is enqueued
    int node_count, type_count; // as passed to rtlens_gatv2_group_edges
    int edge_count;             // the length of `by_target.neighbors`
    int head_count;
    int head_size; // a multiple of 16; head_count * head_size is at most 512
    rtlens_adjacency by_target;
    rtlens_adjacency by_source;          // only for the backward pass on a GPU
    const float *source, *target, *loop; // [nodes, heads, head_size]
    const float *table;                  // [types, heads, head_size]
    const float *attention;              // [heads, head_size]
    float *y;                            // [nodes, heads, head_size]; backward reads it
    float *softmax_lse;                  // [nodes, heads]; backward reads it
    const float *d_y;
    float *d_source, *d_target, *d_loop, *d_table; // overwritten
    float *d_attention;                            // added to
} rtlens_gatv2_op;
#define RTLENS_GATV2_OP_INIT {.size = sizeof(rtlens_gatv2_op)}

// As in CUB, a call with a NULL `workspace` only sets *workspace_size to the bytes that `op` needs.
// These functions are thread-safe, and neither allocate device memory nor wait for the stream.
rtlens_status rtlens_gatv2_forward(const rtlens_gatv2_op *op, void *workspace,
                                   size_t *workspace_size);
rtlens_status rtlens_gatv2_backward(const rtlens_gatv2_op *op, void *workspace,
                                    size_t *workspace_size);

// ---- The program ----

// Runs the `rtlens` command line and returns its exit status. Unlike the functions above, it takes
// over the process: it installs signal handlers, uses stdin and stdout, and may exit.
int rtlens_run_program(int argument_count, char **arguments);

#ifdef __cplusplus
}
#endif

#endif
