#include "datasets/shards/tables.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <hdf5.h>
#include <string.h>
#include <unistd.h>

typedef hid_t Hdf5Handle;
static void handle_close(Hdf5Handle handle) {
    H5Idec_ref(handle);
}
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Hdf5Handle, handle_close, H5I_INVALID_HID)

typedef struct {
    const char *name;
    size_t offset, size; // of an integer, which is signed only for "time"
} CompoundMember;

// `name` is part of the file format, and independent of the C field's name.
#define MEMBER(name, type, member) {name, offsetof(type, member), sizeof(((type *)0)->member)}

static const CompoundMember node_members[] = {MEMBER("name_hash", DfgNode, name_hash),
                                              MEMBER("width", DfgNode, width),
                                              MEMBER("category", DfgNode, category),
                                              MEMBER("operator_type", DfgNode, operator_type),
                                              {0}};
static const CompoundMember edge_members[] = {MEMBER("from", Edge, from),
                                              MEMBER("to", Edge, to),
                                              MEMBER("role", Edge, role),
                                              MEMBER("timing", Edge, timing),
                                              {0}};
static const CompoundMember block_members[] = {MEMBER("token_hash", StoredBlock, token_hash),
                                               MEMBER("file", StoredBlock, file),
                                               MEMBER("module", StoredBlock, module),
                                               MEMBER("first_line", StoredBlock, first_line),
                                               MEMBER("last_line", StoredBlock, last_line),
                                               MEMBER("text_id", StoredBlock, text_id),
                                               MEMBER("comment_id", StoredBlock, comment_id),
                                               MEMBER("dfg_id", StoredBlock, dfg_id),
                                               MEMBER("kind", StoredBlock, kind),
                                               {0}};
static const CompoundMember request_members[] = {MEMBER("time", StoredRequest, time),
                                                 MEMBER("snapshot", StoredRequest, snapshot),
                                                 MEMBER("split", StoredRequest, split),
                                                 {0}};
static const CompoundMember file_members[] = {MEMBER("content_hash", StoredFile, content_hash),
                                              MEMBER("path", StoredFile, path),
                                              MEMBER("content_id", StoredFile, content_id),
                                              {0}};
static const CompoundMember hunk_members[] = {
    MEMBER("file", Hunk, file),           MEMBER("first_line", Hunk, first_line),
    MEMBER("last_line", Hunk, last_line), MEMBER("added_line_count", Hunk, added_line_count),
    MEMBER("action", Hunk, action),       {0}};

// Snapshots are large, similar and read whole, so they are compressed. The other tables are read at
// random in small rows, so they are stored contiguously and one pread fetches a row.
static const struct {
    const char *name;
    size_t size;
    const CompoundMember *members; // NULL for a plain integer
    bool is_compressed;
} layouts[TABLE_COUNT] = {
    [TABLE_TEXTS] = {"texts", 1, NULL, false},
    [TABLE_COMMENTS] = {"comments", 1, NULL, false},
    [TABLE_DFG_NODES] = {"dfg_nodes", sizeof(DfgNode), node_members, false},
    [TABLE_DFG_EDGES] = {"dfg_edges", sizeof(Edge), edge_members, false},
    [TABLE_NAMES] = {"names", 1, NULL, false},
    [TABLE_BLOCKS] = {"blocks", sizeof(StoredBlock), block_members, true},
    [TABLE_DTG_EDGES] = {"dtg_edges", sizeof(Edge), edge_members, true},
    [TABLE_FILE_TEXTS] = {"file_texts", 1, NULL, false},
    [TABLE_FILES] = {"files", sizeof(StoredFile), file_members, true},
    [TABLE_REQUESTS] = {"requests", sizeof(StoredRequest), request_members, false},
    [TABLE_REQUEST_IDS] = {"ids", 1, NULL, false},
    [TABLE_REQUEST_COMMITS] = {"commits", 1, NULL, false},
    [TABLE_REQUEST_IPS] = {"ips", 1, NULL, false},
    [TABLE_REQUEST_TEXTS] = {"texts", 1, NULL, false},
    [TABLE_REQUEST_RELEVANT_BLOCKS] = {"answers", sizeof(uint32_t), NULL, false},
    [TABLE_REQUEST_STRUCTURES] = {"structured", 1, NULL, false},
    [TABLE_REQUEST_HUNKS] = {"hunks", sizeof(Hunk), hunk_members, false},
    [TABLE_REQUEST_CHANGE_HASHES] = {"change_hashes", sizeof(uint64_t), NULL, false},
};

constexpr hsize_t CHUNK_VALUE_COUNT = 4096;
static const char version_attribute[] = "rtlens_dataset_version";

bool table_is_optional(Table table) {
    return table == TABLE_FILE_TEXTS || table == TABLE_FILES || table >= TABLE_REQUEST_STRUCTURES;
}

static bool set_contains_table(TableSet set, Table table) {
    return (table >= TABLE_REQUESTS) == (set == TABLE_SET_REQUESTS);
}

static hid_t get_unsigned_type(size_t size) {
    return size == 1 ? H5T_NATIVE_UINT8 : size == 4 ? H5T_NATIVE_UINT32 : H5T_NATIVE_UINT64;
}

// The HDF5 types match the structs, padding included, so that no conversion occurs.
static Hdf5Handle create_value_type(Table table) {
    if (!layouts[table].members) {
        return H5Tcopy(get_unsigned_type(layouts[table].size));
    }
    Hdf5Handle type = H5Tcreate(H5T_COMPOUND, layouts[table].size);
    for (const CompoundMember *member = layouts[table].members; member->name; member++) {
        bool is_time = g_str_equal(member->name, "time");
        H5Tinsert(type, member->name, member->offset,
                  is_time ? H5T_NATIVE_INT64 : get_unsigned_type(member->size));
    }
    return type;
}

static Hdf5Handle create_access_properties(void) {
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    Hdf5Handle access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(access, false, true);
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
    return access;
}

struct TableBuilder {
    TableSet set;
    GString *values[TABLE_COUNT];
    GArray *offsets[TABLE_COUNT]; // of uint64_t
    size_t byte_count;
};

TableBuilder *table_builder_new(TableSet set) {
    TableBuilder *builder = g_new0(TableBuilder, 1);
    builder->set = set;
    for (Table table = 0; table < TABLE_COUNT; table++) {
        builder->values[table] = g_string_new(NULL);
        builder->offsets[table] = g_array_new(FALSE, TRUE, sizeof(uint64_t));
        g_array_set_size(builder->offsets[table], 1);
    }
    return builder;
}

void table_builder_free(TableBuilder *builder) {
    for (Table table = 0; table < TABLE_COUNT; table++) {
        g_string_free(builder->values[table], TRUE);
        g_array_unref(builder->offsets[table]);
    }
    g_free(builder);
}

uint32_t table_builder_add_row(TableBuilder *builder, Table table, const void *values,
                               size_t count) {
    size_t byte_count = count * layouts[table].size;
    if (byte_count > 0) {
        g_string_append_len(builder->values[table], values, (gssize)byte_count);
    }
    uint64_t end = builder->values[table]->len / layouts[table].size;
    g_array_append_val(builder->offsets[table], end);
    builder->byte_count += byte_count + sizeof end;
    return builder->offsets[table]->len - 2;
}

size_t table_builder_get_byte_count(const TableBuilder *builder) {
    return builder->byte_count;
}

static bool write_array(Hdf5Handle group, const char *name, hid_t type, const void *values,
                        hsize_t count, bool is_compressed) {
    g_auto(Hdf5Handle) creation_properties = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation_properties, false);
    if (is_compressed && count > 0) {
        H5Pset_chunk(creation_properties, 1, &(hsize_t){MIN(count, CHUNK_VALUE_COUNT)});
        H5Pset_shuffle(creation_properties);
        H5Pset_deflate(creation_properties, 1);
    }
    g_auto(Hdf5Handle) space = H5Screate_simple(1, &count, NULL);
    g_auto(Hdf5Handle) array =
        H5Dcreate2(group, name, type, space, H5P_DEFAULT, creation_properties, H5P_DEFAULT);
    return H5Dwrite(array, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0 &&
           H5Dflush(array) >= 0;
}

static bool write_table(Hdf5Handle file, const TableBuilder *builder, Table table) {
    if (table_is_optional(table) && builder->offsets[table]->len == 1) {
        return true;
    }
    g_auto(Hdf5Handle) creation_properties = H5Pcreate(H5P_GROUP_CREATE);
    H5Pset_obj_track_times(creation_properties, false);
    g_auto(Hdf5Handle) group =
        H5Gcreate2(file, layouts[table].name, H5P_DEFAULT, creation_properties, H5P_DEFAULT);
    g_auto(Hdf5Handle) type = create_value_type(table);
    const GString *values = builder->values[table];
    const GArray *offsets = builder->offsets[table];
    return write_array(group, "values", type, values->str, values->len / layouts[table].size,
                       layouts[table].is_compressed) &&
           write_array(group, "offsets", H5T_NATIVE_UINT64, offsets->data, offsets->len, false);
}

static bool write_version(Hdf5Handle file) {
    g_auto(Hdf5Handle) space = H5Screate(H5S_SCALAR);
    g_auto(Hdf5Handle) attribute =
        H5Acreate2(file, version_attribute, H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT);
    return H5Awrite(attribute, H5T_NATIVE_INT, &(int){DATASET_VERSION}) >= 0;
}

// HDF5 recovers badly from a failed write, so the file is built in memory and the caller writes it.
Status table_builder_serialize(GBytes **image, const TableBuilder *builder) {
    g_auto(Hdf5Handle) access = create_access_properties();
    H5Pset_fapl_core(access, 1 << 20, false);
    g_auto(Hdf5Handle) creation_properties = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_obj_track_times(creation_properties, false);
    g_auto(Hdf5Handle) file =
        H5Fcreate("/dev/null/in-memory", H5F_ACC_TRUNC, creation_properties, access);
    bool succeeded = write_version(file);
    for (Table table = 0; succeeded && table < TABLE_COUNT; table++) {
        succeeded = !set_contains_table(builder->set, table) || write_table(file, builder, table);
    }
    succeeded = succeeded && H5Fflush(file, H5F_SCOPE_LOCAL) >= 0;
    ssize_t size = succeeded ? H5Fget_file_image(file, NULL, 0) : -1;
    g_autofree void *bytes = size > 0 ? g_malloc(size) : NULL;
    if (!bytes || H5Fget_file_image(file, bytes, size) != size) {
        return error_failed("cannot serialize a shard as HDF5 in memory");
    }
    *image = g_bytes_new_take(g_steal_pointer(&bytes), size);
    return STATUS_OK;
}

typedef struct {
    Hdf5Handle values, type;
    haddr_t address; // file offset of contiguous values, or HADDR_UNDEF
    uint64_t *offsets;
    uint32_t row_count;
    _Atomic(char *) *cached_rows; // [row_count], or NULL; an entry is set at most once
} OpenTable;

struct TableFile {
    char *path;
    int descriptor;
    Hdf5Handle handle;
    OpenTable tables[TABLE_COUNT];
    size_t *cache_budget_bytes;
};

static GMutex hdf5_mutex;  // serializes reads, since HDF5 may be built without thread safety
static GMutex cache_mutex; // guards budgets and insertions

// Returns the length of `array`, or -1 unless it is one-dimensional and of `type`.
static hssize_t get_array_length(Hdf5Handle array, hid_t type) {
    g_auto(Hdf5Handle) actual_type = H5Dget_type(array);
    g_auto(Hdf5Handle) space = H5Dget_space(array);
    bool is_valid = H5Tequal(actual_type, type) > 0 && H5Sget_simple_extent_ndims(space) == 1;
    return is_valid ? H5Sget_simple_extent_npoints(space) : -1;
}

static bool open_table(OpenTable *opened, Hdf5Handle file, Table table) {
    if (table_is_optional(table) && H5Lexists(file, layouts[table].name, H5P_DEFAULT) == 0) {
        return true;
    }
    g_auto(Hdf5Handle) group = H5Gopen2(file, layouts[table].name, H5P_DEFAULT);
    g_auto(Hdf5Handle) offsets = H5Dopen2(group, "offsets", H5P_DEFAULT);
    opened->values = H5Dopen2(group, "values", H5P_DEFAULT);
    opened->type = create_value_type(table);
    opened->address = H5Dget_offset(opened->values);
    hssize_t value_count = get_array_length(opened->values, opened->type);
    hssize_t offset_count = get_array_length(offsets, H5T_NATIVE_UINT64);
    if (value_count < 0 || offset_count < 1 || offset_count > INT32_MAX) {
        return false;
    }
    opened->row_count = offset_count - 1;
    opened->offsets = g_try_new(uint64_t, offset_count);
    if (!opened->offsets ||
        H5Dread(offsets, H5T_NATIVE_UINT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, opened->offsets) < 0) {
        return false;
    }
    for (uint32_t row = 0; row < opened->row_count; row++) {
        if (opened->offsets[row + 1] < opened->offsets[row] ||
            opened->offsets[row + 1] - opened->offsets[row] > INT32_MAX) {
            return false;
        }
    }
    return opened->offsets[opened->row_count] == (uint64_t)value_count;
}

static bool has_known_version(Hdf5Handle file) {
    g_auto(Hdf5Handle) attribute = H5Aopen(file, version_attribute, H5P_DEFAULT);
    g_auto(Hdf5Handle) space = H5Aget_space(attribute);
    int version = 0;
    return H5Sget_simple_extent_npoints(space) == 1 &&
           H5Aread(attribute, H5T_NATIVE_INT, &version) >= 0 && version >= 1 &&
           version <= DATASET_VERSION;
}

Status table_file_open(TableFile **out, const char *path, TableSet set) {
    g_autoptr(TableFile) file = g_new0(TableFile, 1);
    file->path = g_strdup(path);
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (file->descriptor < 0) {
        return error_input("%s: %s", path, g_strerror(errno));
    }
    g_auto(Hdf5Handle) access = create_access_properties();
    file->handle = H5Fopen(path, H5F_ACC_RDONLY, access);
    if (!has_known_version(file->handle)) {
        return error_input("%s: not a shard, or of another version; expected version 1 to %d", path,
                           DATASET_VERSION);
    }
    for (Table table = 0; table < TABLE_COUNT; table++) {
        if (set_contains_table(set, table) &&
            !open_table(&file->tables[table], file->handle, table)) {
            return error_input("%s: table '%s' is corrupt", path, layouts[table].name);
        }
    }
    *out = g_steal_pointer(&file);
    return STATUS_OK;
}

void table_file_close(TableFile *file) {
    for (Table table = 0; table < TABLE_COUNT; table++) {
        if (file->tables[table].type > 0) {
            handle_close(file->tables[table].values);
            handle_close(file->tables[table].type);
        }
        const OpenTable *opened = &file->tables[table];
        for (uint32_t row = 0; opened->cached_rows && row < opened->row_count; row++) {
            g_free(opened->cached_rows[row]);
        }
        g_free((void *)opened->cached_rows);
        g_free(opened->offsets);
    }
    if (file->handle > 0) {
        handle_close(file->handle);
    }
    g_clear_fd(&file->descriptor, NULL);
    g_free(file->path);
    g_free(file);
}

void table_file_enable_cache(TableFile *file, size_t *budget_bytes) {
    file->cache_budget_bytes = budget_bytes;
    for (Table table = 0; table < TABLE_COUNT; table++) {
        OpenTable *opened = &file->tables[table];
        opened->cached_rows = g_malloc0_n(opened->row_count, sizeof *opened->cached_rows);
    }
}

const char *table_file_get_path(const TableFile *file) {
    return file->path;
}

uint32_t table_file_get_row_count(const TableFile *file, Table table) {
    return file->tables[table].row_count;
}

uint32_t table_file_get_row_length(const TableFile *file, Table table, uint32_t row) {
    return file->tables[table].offsets[row + 1] - file->tables[table].offsets[row];
}

static bool read_values(void *values, TableFile *file, Table table, hsize_t first, hsize_t count) {
    const OpenTable *opened = &file->tables[table];
    size_t size = layouts[table].size;
    if (opened->address != HADDR_UNDEF) {
        return pread(file->descriptor, values, count * size,
                     (off_t)(opened->address + first * size)) == (ssize_t)(count * size);
    }
    G_MUTEX_AUTO_LOCK(&hdf5_mutex, locker);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL); // a per-thread setting
    g_auto(Hdf5Handle) in_memory = H5Screate_simple(1, &count, NULL);
    g_auto(Hdf5Handle) in_file = H5Dget_space(opened->values);
    return H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &first, NULL, &count, NULL) >= 0 &&
           H5Dread(opened->values, opened->type, in_memory, in_file, H5P_DEFAULT, values) >= 0;
}

// Nothing is evicted: epochs scan the rows cyclically, so LRU would evict each before its next use.
static void cache_row(TableFile *file, Table table, uint32_t row, const char *values,
                      size_t byte_count) {
    enum { ALLOCATION_OVERHEAD = 32 };
    G_MUTEX_AUTO_LOCK(&cache_mutex, locker);
    _Atomic(char *) *entry = &file->tables[table].cached_rows[row];
    if (!*entry && byte_count + ALLOCATION_OVERHEAD <= *file->cache_budget_bytes) {
        *file->cache_budget_bytes -= byte_count + ALLOCATION_OVERHEAD;
        *entry = g_memdup2(values, byte_count + 1);
    }
}

const void *table_file_find_cached_row(const TableFile *file, Table table, uint32_t row) {
    return file->tables[table].cached_rows ? file->tables[table].cached_rows[row] : NULL;
}

static bool read_row_values(char *values, TableFile *file, Table table, uint32_t row) {
    const OpenTable *opened = &file->tables[table];
    uint32_t length = table_file_get_row_length(file, table, row);
    size_t byte_count = length * layouts[table].size;
    values[byte_count] = '\0';
    const char *cached = table_file_find_cached_row(file, table, row);
    if (cached) {
        memcpy(values, cached, byte_count);
        return true;
    }
    bool succeeded = length == 0 || read_values(values, file, table, opened->offsets[row], length);
    if (succeeded && opened->cached_rows) {
        cache_row(file, table, row, values, byte_count);
    }
    return succeeded;
}

Status table_file_read_row(void *values, uint32_t *count, TableFile *file, Table table,
                           uint32_t row) {
    uint32_t length = table_file_get_row_length(file, table, row);
    size_t byte_count = length * layouts[table].size;
    g_autofree char *memory = g_try_malloc(byte_count + 1);
    if (!memory || !read_row_values(memory, file, table, row)) {
        return error_input("%s: cannot read row %u of '%s'", file->path, row, layouts[table].name);
    }
    void *result = g_steal_pointer(&memory);
    memcpy(values, &result, sizeof result);
    if (count) {
        *count = length;
    }
    return STATUS_OK;
}
