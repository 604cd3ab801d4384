// A table is a header, reference blocks, other blocks that are not needed here, and a footer.
#include "datasets/mining/reftable.h"

enum { HEADER_SIZE_V1 = 24, HEADER_SIZE_V2 = 28, FOOTER_EXTRA_SIZE = 44 };
enum { BLOCK_HEADER_SIZE = 4, RESTART_OFFSET_SIZE = 3, RESTART_COUNT_SIZE = 2 };
enum { VALUE_DELETION, VALUE_ID, VALUE_ID_AND_PEELED_ID, VALUE_SYMBOLIC };

typedef struct {
    const uint8_t *next, *end;
} Cursor;

static void reference_value_free(void *value) {
    g_free(((ReferenceValue *)value)->symbolic_target);
    g_free(value);
}

GHashTable *reftable_references_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, reference_value_free);
}

static Status read_bytes(const uint8_t **out, Cursor *cursor, uint64_t size) {
    if (size > (uint64_t)(cursor->end - cursor->next)) {
        return error_input("a record exceeds its block");
    }
    *out = cursor->next;
    cursor->next += size;
    return STATUS_OK;
}

// The encoding of a pack file's delta offsets.
static Status read_varint(uint64_t *out, Cursor *cursor) {
    for (*out = 0;; *out = (*out + 1) << 7) {
        const uint8_t *byte = NULL;
        TRY(read_bytes(&byte, cursor, 1));
        *out |= *byte & 0x7f;
        if (*byte < 0x80) {
            return STATUS_OK;
        }
    }
}

static Status read_value(ReferenceValue *out, Cursor *cursor, uint64_t type) {
    const uint8_t *bytes = NULL;
    if (type == VALUE_SYMBOLIC) {
        uint64_t length = 0;
        TRY(read_varint(&length, cursor));
        TRY(read_bytes(&bytes, cursor, length));
        out->symbolic_target = g_strndup((const char *)bytes, length);
    } else if (type == VALUE_ID || type == VALUE_ID_AND_PEELED_ID) {
        TRY(read_bytes(&bytes, cursor, type * GIT_OID_SHA1_SIZE));
        git_oid_fromraw(&out->id, bytes);
    } else if (type != VALUE_DELETION) {
        return error_input("unknown value type %d", (int)type);
    }
    return STATUS_OK;
}

// `name` is the previous record's name, which this one shares a prefix with.
static Status read_record(GHashTable *references, GString *name, Cursor *cursor) {
    uint64_t prefix_length = 0;
    uint64_t suffix_length_and_type = 0;
    uint64_t update_index = 0;
    const uint8_t *suffix = NULL;
    TRY(read_varint(&prefix_length, cursor));
    TRY(read_varint(&suffix_length_and_type, cursor));
    TRY(read_bytes(&suffix, cursor, suffix_length_and_type >> 3));
    TRY(read_varint(&update_index, cursor));
    if (prefix_length > name->len) {
        return error_input("a record's prefix exceeds the previous name");
    }
    g_string_truncate(name, prefix_length);
    g_string_append_len(name, (const char *)suffix, (gssize)(suffix_length_and_type >> 3));
    ReferenceValue value = {0};
    uint64_t type = suffix_length_and_type & 7;
    TRY(read_value(&value, cursor, type));
    if (type == VALUE_DELETION) {
        g_hash_table_remove(references, name->str);
    } else {
        g_hash_table_insert(references, g_strdup(name->str), g_memdup2(&value, sizeof value));
    }
    return STATUS_OK;
}

// `block` starts after the block's header; its records are followed by a table of restart offsets.
static Status read_block(GHashTable *references, Cursor block) {
    ptrdiff_t restart_count = block.end[-2] << 8 | block.end[-1];
    ptrdiff_t table_size = restart_count * RESTART_OFFSET_SIZE + RESTART_COUNT_SIZE;
    if (table_size > block.end - block.next) {
        return error_input("a restart table exceeds its block");
    }
    block.end -= table_size;
    g_autoptr(GString) name = g_string_new(NULL);
    while (block.next < block.end) {
        TRY(read_record(references, name, &block));
    }
    return STATUS_OK;
}

Status reftable_parse(GHashTable *references, const uint8_t *bytes, size_t size) {
    if (size < HEADER_SIZE_V1 || memcmp(bytes, "REFT", 4) != 0 || bytes[4] < 1 || bytes[4] > 2) {
        return error_input("not a reftable of version 1 or 2");
    }
    size_t header_size = bytes[4] == 1 ? HEADER_SIZE_V1 : HEADER_SIZE_V2;
    size_t footer_size = header_size + FOOTER_EXTRA_SIZE;
    if (size < header_size + footer_size ||
        memcmp(bytes + size - footer_size, bytes, header_size) != 0) {
        return error_input("the reftable is truncated");
    }
    size_t blocks_end = size - footer_size;
    for (size_t offset = header_size; offset < blocks_end && bytes[offset] == 'r';) {
        size_t length = bytes[offset + 1] << 16 | bytes[offset + 2] << 8 | bytes[offset + 3];
        size_t end = (offset == header_size ? 0 : offset) + length; // the first includes the header
        if (end < offset + BLOCK_HEADER_SIZE || end > blocks_end) {
            return error_input("the block at offset %zu has the invalid length %zu", offset,
                               length);
        }
        TRY(read_block(references, (Cursor){bytes + offset + BLOCK_HEADER_SIZE, bytes + end}));
        for (offset = end; offset < blocks_end && bytes[offset] == 0;) {
            offset++; // padding
        }
    }
    return STATUS_OK;
}
