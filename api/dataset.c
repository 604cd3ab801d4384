// Datasets as arrays. Integers are 64-bit, which is what PyTorch indexes with.
#include "datasets/shards/dataset.h"

#include "api/arrays.h"

#include <inttypes.h>

// Adds the array `name`, whose element `i` is `expression`, for each `i` below `count`.
#define ADD_COLUMN(arrays, name, element_type, Type, count, expression)                            \
    do {                                                                                           \
        typeof(Type) *column =                                                                     \
            (typeof(Type) *)arrays_add_vector(arrays, name, element_type, count);                  \
        for (size_t i = 0; i < (count); i++) {                                                     \
            column[i] = (expression);                                                              \
        }                                                                                          \
    } while (0)
#define ADD_INTEGERS(arrays, name, count, expression)                                              \
    ADD_COLUMN(arrays, name, RTLENS_INT64, int64_t, count, expression)
#define ADD_STRINGS(arrays, name, count, expression)                                               \
    ADD_COLUMN(arrays, name, RTLENS_STRING, const char *, count,                                   \
               arrays_copy_string(arrays, expression))

struct rtlens_dataset {
    Dataset *part;
    bool reads_sites;
};

rtlens_status rtlens_dataset_open(rtlens_dataset **dataset, const char *directory,
                                  bool reads_sites) {
    rtlens_dataset opened = {.reads_sites = reads_sites};
    Status status = (reads_sites ? dataset_open_sites : dataset_open)(&opened.part, directory);
    if (status == STATUS_OK) {
        *dataset = g_memdup2(&opened, sizeof opened);
    }
    return (rtlens_status)status;
}

void rtlens_dataset_close(rtlens_dataset *dataset) {
    if (dataset) {
        dataset_close(dataset->part);
        g_free(dataset);
    }
}

size_t rtlens_dataset_count_snapshots(const rtlens_dataset *dataset) {
    return dataset_get_summary(dataset->part)->snapshot_count;
}

static void add_hunks(rtlens_arrays *arrays, const Request *requests, size_t count) {
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(Hunk));
    int64_t *offsets = arrays_add_vector(arrays, "hunk_offsets", RTLENS_INT64, count + 1);
    for (size_t i = 0; i < count; i++) {
        g_array_append_vals(list, requests[i].hunks, requests[i].hunk_count);
        offsets[i + 1] = list->len;
    }
    const Hunk *hunks = (const Hunk *)list->data;
    ADD_INTEGERS(arrays, "hunk_file", list->len, hunks[i].file);
    ADD_INTEGERS(arrays, "hunk_first_line", list->len, hunks[i].first_line);
    ADD_INTEGERS(arrays, "hunk_last_line", list->len, hunks[i].last_line);
    ADD_INTEGERS(arrays, "hunk_added_line_count", list->len, hunks[i].added_line_count);
    ADD_STRINGS(arrays, "hunk_action", list->len, hunk_action_names[hunks[i].action]);
}

static void add_relevant_blocks(rtlens_arrays *arrays, const Request *requests, size_t count) {
    int64_t *offsets = arrays_add_vector(arrays, "relevant_offsets", RTLENS_INT64, count + 1);
    for (size_t i = 0; i < count; i++) {
        offsets[i + 1] = offsets[i] + requests[i].relevant_count;
    }
    int64_t *blocks = arrays_add_vector(arrays, "relevant_blocks", RTLENS_INT64, offsets[count]);
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < requests[i].relevant_count; j++) {
            *blocks++ = requests[i].relevant_blocks[j];
        }
    }
}

rtlens_status rtlens_dataset_read_requests(rtlens_arrays **arrays, rtlens_dataset *dataset) {
    const DatasetSummary *summary = dataset_get_summary(dataset->part);
    const Request *requests = summary->requests;
    size_t count = summary->request_count;
    *arrays = arrays_new();
    ADD_STRINGS(*arrays, "id", count, requests[i].id);
    ADD_STRINGS(*arrays, "commit", count, requests[i].commit);
    ADD_STRINGS(*arrays, "ip", count, requests[i].ip);
    ADD_STRINGS(*arrays, "text", count, requests[i].text);
    ADD_STRINGS(*arrays, "structured", count, requests[i].structured);
    ADD_STRINGS(*arrays, "split", count, split_names[requests[i].split]);
    ADD_INTEGERS(*arrays, "time", count, requests[i].time);
    ADD_INTEGERS(*arrays, "snapshot", count, requests[i].snapshot);
    add_relevant_blocks(*arrays, requests, count);
    add_hunks(*arrays, requests, count);
    return RTLENS_OK;
}

static void add_blocks(rtlens_arrays *arrays, const Block *blocks, size_t count) {
    ADD_STRINGS(arrays, "file", count, blocks[i].file);
    ADD_STRINGS(arrays, "module", count, blocks[i].module);
    ADD_STRINGS(arrays, "kind", count, block_kind_names[blocks[i].kind]);
    ADD_STRINGS(arrays, "text", count, blocks[i].text);
    ADD_STRINGS(arrays, "comment", count, blocks[i].comment);
    ADD_INTEGERS(arrays, "first_line", count, blocks[i].first_line);
    ADD_INTEGERS(arrays, "last_line", count, blocks[i].last_line);
    ADD_INTEGERS(arrays, "text_id", count, blocks[i].text_id);
    ADD_INTEGERS(arrays, "dfg_id", count, blocks[i].dfg_id);
}

static void add_edges(rtlens_arrays *arrays, const char *index_name, const char *type_name,
                      const Edge *edges, size_t count) {
    int64_t *edge_index = arrays_add_matrix(arrays, index_name, RTLENS_INT64, 2, count);
    for (size_t i = 0; i < count; i++) {
        edge_index[i] = edges[i].from;
        edge_index[count + i] = edges[i].to;
    }
    ADD_INTEGERS(arrays, type_name, count, edges[i].role * TIMING_COUNT + edges[i].timing);
}

// Adds the blocks' DFGs as one disjoint graph.
static void add_dfgs(rtlens_arrays *arrays, const Block *blocks, size_t count) {
    g_autoptr(GArray) node_list = g_array_new(FALSE, FALSE, sizeof(DfgNode));
    g_autoptr(GArray) edge_list = g_array_new(FALSE, FALSE, sizeof(Edge));
    int64_t *offsets = arrays_add_vector(arrays, "dfg_offsets", RTLENS_INT64, count + 1);
    for (size_t i = 0; i < count; i++) {
        Dfg dfg = blocks[i].dfg;
        for (size_t j = 0; j < dfg.edge_count; j++) {
            Edge edge = dfg.edges[j];
            edge.from += node_list->len;
            edge.to += node_list->len;
            g_array_append_val(edge_list, edge);
        }
        g_array_append_vals(node_list, dfg.nodes, dfg.node_count);
        offsets[i + 1] = node_list->len;
    }
    const DfgNode *nodes = (const DfgNode *)node_list->data;
    ADD_INTEGERS(arrays, "dfg_name_hash", node_list->len, nodes[i].name_hash);
    ADD_INTEGERS(arrays, "dfg_width", node_list->len, nodes[i].width);
    ADD_INTEGERS(arrays, "dfg_category", node_list->len, nodes[i].category);
    ADD_INTEGERS(arrays, "dfg_operator_type", node_list->len, nodes[i].operator_type);
    add_edges(arrays, "dfg_edge_index", "dfg_edge_type", (const Edge *)edge_list->data,
              edge_list->len);
}

static Status add_files(rtlens_arrays *arrays, const rtlens_dataset *dataset, Design *owner,
                        uint32_t snapshot) {
    const SnapshotFile *files = NULL;
    uint32_t count = 0;
    if (dataset->reads_sites) {
        TRY(dataset_read_files(&files, &count, owner, dataset->part, snapshot));
    }
    ADD_STRINGS(arrays, "file_path", count, files[i].path);
    const char **texts =
        (const char **)arrays_add_vector(arrays, "file_text", RTLENS_STRING, count);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *text = NULL;
        TRY(dataset_read_file_text(&text, dataset->part, files[i].content_id));
        texts[i] = arrays_copy_string(arrays, text);
    }
    return STATUS_OK;
}

static Status read_snapshot(rtlens_arrays **out, const rtlens_dataset *dataset, int64_t snapshot) {
    uint32_t snapshot_count = dataset_get_summary(dataset->part)->snapshot_count;
    if (snapshot < 0 || snapshot >= snapshot_count) {
        return error_input("snapshot is %" PRId64 ", but the dataset has %u snapshots", snapshot,
                           snapshot_count);
    }
    g_autoptr(Design) design = NULL;
    TRY(dataset_read_snapshot(&design, dataset->part, (uint32_t)snapshot, DESIGN_ALL_PARTS));
    g_autoptr(rtlens_arrays) arrays = arrays_new();
    TRY(add_files(arrays, dataset, design, (uint32_t)snapshot));
    add_blocks(arrays, design->blocks, design->block_count);
    add_edges(arrays, "edge_index", "edge_type", design->edges, design->edge_count);
    add_dfgs(arrays, design->blocks, design->block_count);
    *out = g_steal_pointer(&arrays);
    return STATUS_OK;
}

rtlens_status rtlens_dataset_read_snapshot(rtlens_arrays **arrays, rtlens_dataset *dataset,
                                           int64_t snapshot) {
    return (rtlens_status)read_snapshot(arrays, dataset, snapshot);
}
