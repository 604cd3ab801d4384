#include "rtl/design/name_links.h"

#include <inttypes.h>

enum { ACCESS_WRITE = 1, ACCESS_READ = 2 };
enum { MAX_MENTION_EDGES = 1 << 25 };

typedef struct {
    uint32_t name, block;
    unsigned access_mask;
    EdgeRole role; // of the block's first read of the name, or else of its first write
    EdgeTiming timing;
} Mention;

static gint compare_mentions(gconstpointer a, gconstpointer b) {
    const Mention *first = a;
    const Mention *second = b;
    return first->name != second->name
               ? (first->name > second->name) - (first->name < second->name)
               : (first->block > second->block) - (first->block < second->block);
}

static void record_access(Mention *mention, unsigned access, EdgeRole role, EdgeTiming timing) {
    if (mention->access_mask < access) {
        mention->role = role;
        mention->timing = timing;
    }
    mention->access_mask |= access;
}

static void add_mentions(GArray *mentions, const Dfg *dfg, uint32_t block) {
    g_autofree Mention *by_node = g_new0(Mention, dfg->node_count);
    for (uint32_t i = 0; i < dfg->edge_count; i++) {
        Edge edge = dfg->edges[i];
        record_access(&by_node[edge.from], ACCESS_READ, edge.role, edge.timing);
        record_access(&by_node[edge.to], ACCESS_WRITE, ROLE_DATA, edge.timing);
    }
    for (uint32_t i = 0; i < dfg->node_count; i++) {
        if (dfg->nodes[i].name_hash && dfg->nodes[i].category <= NODE_VARIABLE) {
            by_node[i].name = dfg->nodes[i].name_hash;
            by_node[i].block = block;
            g_array_append_val(mentions, by_node[i]);
        }
    }
}

// Returns one Mention for each name in each block, sorted by name and then by block.
static GArray *list_mentions(const Design *design) {
    GArray *mentions = g_array_new(FALSE, FALSE, sizeof(Mention));
    for (uint32_t i = 0; i < design->block_count; i++) {
        add_mentions(mentions, &design->blocks[i].dfg, i);
    }
    g_array_sort(mentions, compare_mentions);
    Mention *sorted = (Mention *)mentions->data;
    guint count = 0;
    for (guint i = 0; i < mentions->len; i++) {
        if (count > 0 && compare_mentions(&sorted[count - 1], &sorted[i]) == 0) {
            record_access(&sorted[count - 1], sorted[i].access_mask & ACCESS_READ, sorted[i].role,
                          sorted[i].timing);
            sorted[count - 1].access_mask |= sorted[i].access_mask;
        } else {
            sorted[count++] = sorted[i];
        }
    }
    return g_array_set_size(mentions, count);
}

// Returns the index after the last mention of the name at index `first`.
static guint find_name_end(const GArray *mentions, guint first) {
    const Mention *sorted = (const Mention *)mentions->data;
    guint end = first;
    while (end < mentions->len && sorted[end].name == sorted[first].name) {
        end++;
    }
    return end;
}

static NameLinks count_links(const GArray *mentions) {
    NameLinks links = {0};
    for (guint first = 0, end = 0; first < mentions->len; first = end) {
        end = find_name_end(mentions, first);
        uint64_t block_count = end - first;
        uint64_t writer_count = 0;
        uint64_t reader_count = 0;
        uint64_t read_write_count = 0;
        for (guint i = first; i < end; i++) {
            unsigned access_mask = g_array_index(mentions, Mention, i).access_mask;
            writer_count += (access_mask & ACCESS_WRITE) != 0;
            reader_count += (access_mask & ACCESS_READ) != 0;
            read_write_count += access_mask == (ACCESS_WRITE | ACCESS_READ);
        }
        links.edge_count_by_name += writer_count * reader_count - read_write_count;
        links.edge_count_by_mention += block_count * (block_count - 1);
    }
    return links;
}

NameLinks name_links_count(const Design *design) {
    g_autoptr(GArray) mentions = list_mentions(design);
    return count_links(mentions);
}

Status name_links_build_mention_edges(GArray **out, const Design *design) {
    g_autoptr(GArray) mentions = list_mentions(design);
    uint64_t edge_count = count_links(mentions).edge_count_by_mention;
    if (edge_count > MAX_MENTION_EDGES) {
        return error_input("glide.edges=mention gives %" PRIu64 " edges for a design of %u blocks; "
                           "the limit is %d",
                           edge_count, design->block_count, MAX_MENTION_EDGES);
    }
    *out = g_array_sized_new(FALSE, FALSE, sizeof(Edge), (guint)edge_count);
    const Mention *sorted = (const Mention *)mentions->data;
    for (guint first = 0, end = 0; first < mentions->len; first = end) {
        end = find_name_end(mentions, first);
        for (const Mention *target = sorted + first; target < sorted + end; target++) {
            for (const Mention *source = sorted + first; source < sorted + end; source++) {
                Edge edge = {source->block, target->block, target->role, target->timing};
                g_array_append_vals(*out, &edge, source != target);
            }
        }
    }
    return STATUS_OK;
}
