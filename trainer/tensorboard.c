// An event file is a series of TFRecords, each an Event message of TensorBoard's event.proto.
#include "trainer/tensorboard.h"

#include "base/file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN); // both formats are little-endian

#define FILE_PREFIX "events.out.tfevents."
#define FILE_SUFFIX ".rtlens"

enum { WIRE_VARINT = 0, WIRE_DOUBLE = 1, WIRE_BYTES = 2, WIRE_FLOAT = 5 };
enum { EVENT_TIME = 1, EVENT_STEP = 2, EVENT_VERSION = 3, EVENT_SUMMARY = 5, EVENT_SESSION = 7 };
enum { SUMMARY_VALUE = 1, VALUE_TAG = 1, VALUE_SCALAR = 2, SESSION_STATUS = 1, SESSION_START = 1 };

struct TensorboardWriter {
    char *path;
    FILE *stream;
    GString *buffer;
};

static void append_varint(GString *message, uint64_t number) {
    for (; number >= 0x80; number >>= 7) {
        g_string_append_c(message, (char)(number | 0x80));
    }
    g_string_append_c(message, (char)number);
}

static void append_integer_field(GString *message, int field, uint64_t number) {
    append_varint(message, field << 3 | WIRE_VARINT);
    append_varint(message, number);
}

static void append_field(GString *message, int field, int wire_type, const void *bytes,
                         size_t size) {
    append_varint(message, field << 3 | wire_type);
    if (wire_type == WIRE_BYTES) {
        append_varint(message, size);
    }
    g_string_append_len(message, bytes, (gssize)size);
}

// Appends `bytes`, followed by their masked CRC-32C.
static void append_with_crc(GString *record, const void *bytes, size_t size) {
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        crc ^= ((const uint8_t *)bytes)[i];
        for (int bit = 0; bit < 8; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? 0x82F63B78 : 0);
        }
    }
    crc = ~crc;
    uint32_t masked = (crc >> 15 | crc << 17) + 0xA282EAD8;
    g_string_append_len(record, bytes, (gssize)size);
    g_string_append_len(record, (const char *)&masked, sizeof masked);
}

static void add_event(TensorboardWriter *writer, int64_t step, int field, const GString *content) {
    g_autoptr(GString) event = g_string_new(NULL);
    double now = (double)g_get_real_time() / G_USEC_PER_SEC;
    append_field(event, EVENT_TIME, WIRE_DOUBLE, &now, sizeof now);
    append_integer_field(event, EVENT_STEP, step);
    append_field(event, field, WIRE_BYTES, content->str, content->len);
    uint64_t length = event->len;
    append_with_crc(writer->buffer, &length, sizeof length);
    append_with_crc(writer->buffer, event->str, event->len);
}

// Old files are truncated, not removed: TensorBoard never advances past a file that disappears. It
// reads files in name order, so *timestamp is raised above theirs, regardless of clock skew between
// nodes.
static Status truncate_old_files(int64_t *timestamp, const char *directory) {
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (g_pattern_match_simple(FILE_PREFIX "??????????" FILE_SUFFIX, name)) {
            g_autofree char *path = g_build_filename(directory, name, NULL);
            *timestamp = MAX(*timestamp, g_ascii_strtoll(name + strlen(FILE_PREFIX), NULL, 10) + 1);
            if (truncate(path, 0) != 0) {
                return error_failed("%s: cannot truncate: %s", path, g_strerror(errno));
            }
        }
    }
    return STATUS_OK;
}

Status tensorboard_open(TensorboardWriter **out, const char *directory) {
    int64_t timestamp = g_get_real_time() / G_USEC_PER_SEC;
    TRY(truncate_old_files(&timestamp, directory));
    g_autoptr(TensorboardWriter) writer = g_new0(TensorboardWriter, 1);
    writer->path =
        g_strdup_printf("%s/" FILE_PREFIX "%010" PRId64 FILE_SUFFIX, directory, timestamp);
    writer->buffer = g_string_new(NULL);
    writer->stream = fopen(writer->path, "wbe");
    if (!writer->stream) {
        return file_report_write_error(writer->path);
    }
    g_autoptr(GString) version = g_string_new("brain.Event:2");
    add_event(writer, 0, EVENT_VERSION, version);
    // A session start at step 0 makes a reader discard all the points that it has loaded.
    g_autoptr(GString) session = g_string_new(NULL);
    append_integer_field(session, SESSION_STATUS, SESSION_START);
    add_event(writer, 0, EVENT_SESSION, session);
    TRY(tensorboard_flush(writer));
    *out = g_steal_pointer(&writer);
    return STATUS_OK;
}

void tensorboard_close(TensorboardWriter *writer) {
    g_clear_pointer(&writer->stream, fclose);
    g_string_free(writer->buffer, TRUE);
    g_free(writer->path);
    g_free(writer);
}

void tensorboard_add_scalar(TensorboardWriter *writer, const char *tag, int64_t step, float value) {
    g_autoptr(GString) scalar = g_string_new(NULL);
    append_field(scalar, VALUE_TAG, WIRE_BYTES, tag, strlen(tag));
    append_field(scalar, VALUE_SCALAR, WIRE_FLOAT, &value, sizeof value);
    g_autoptr(GString) summary = g_string_new(NULL);
    append_field(summary, SUMMARY_VALUE, WIRE_BYTES, scalar->str, scalar->len);
    add_event(writer, step, EVENT_SUMMARY, summary);
}

Status tensorboard_flush(TensorboardWriter *writer) {
    GString *bytes = writer->buffer;
    if (fwrite(bytes->str, 1, bytes->len, writer->stream) < bytes->len ||
        fflush(writer->stream) != 0) {
        return file_report_write_error(writer->path);
    }
    g_string_truncate(bytes, 0);
    return STATUS_OK;
}
