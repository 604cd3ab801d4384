#include "datasets/mining/ip_origins.h"

// All values are interned IP names.
struct IpOrigins {
    GHashTable *by_ip;
    GHashTable *by_block; // from a block's token_hash to the origin that first had it
};

IpOrigins *ip_origins_new(void) {
    IpOrigins *origins = g_new(IpOrigins, 1);
    *origins = (IpOrigins){g_hash_table_new(g_str_hash, g_str_equal), g_hash_table_new(NULL, NULL)};
    return origins;
}

void ip_origins_free(IpOrigins *origins) {
    g_hash_table_unref(origins->by_ip);
    g_hash_table_unref(origins->by_block);
    g_free(origins);
}

static void *get_block_key(const Block *block) {
    return GSIZE_TO_POINTER(block->token_hash);
}

static const char *find_majority_origin(const IpOrigins *origins, const Design *snapshot) {
    g_autoptr(GHashTable) block_counts = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < snapshot->block_count; i++) {
        char *origin = g_hash_table_lookup(origins->by_block, get_block_key(&snapshot->blocks[i]));
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(block_counts, origin)) + 1;
        if (origin && count > snapshot->block_count / 2) {
            return origin;
        }
        g_hash_table_insert(block_counts, origin, GUINT_TO_POINTER(count));
    }
    return NULL;
}

void ip_origins_add_snapshot(IpOrigins *origins, const char *ip, const Design *snapshot) {
    const char *origin = g_hash_table_lookup(origins->by_ip, ip);
    if (!origin) {
        ip = g_intern_string(ip);
        origin = find_majority_origin(origins, snapshot);
        origin = origin ? origin : ip;
        g_hash_table_insert(origins->by_ip, (void *)ip, (void *)origin);
    }
    for (uint32_t i = 0; i < snapshot->block_count; i++) {
        void *hash = get_block_key(&snapshot->blocks[i]);
        if (!g_hash_table_contains(origins->by_block, hash)) {
            g_hash_table_insert(origins->by_block, hash, (void *)origin);
        }
    }
}

const char *ip_origins_find(const IpOrigins *origins, const char *ip) {
    const char *origin = g_hash_table_lookup(origins->by_ip, ip);
    return origin ? origin : ip;
}
