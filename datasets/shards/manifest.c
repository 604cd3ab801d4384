#include "datasets/shards/manifest.h"

#include "base/file.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>
#include <xxhash.h>

#define FILE_PATTERN "^(site-)?(shard-\\d+|requests)-[0-9a-f]{16}\\.h5\\z"
#define NAME_SUFFIX_FORMAT "-%016" PRIx64 ".h5"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(XXH3_state_t, XXH3_freeState)

Status manifest_read(json_t **out, const char *directory) {
    g_autofree char *path = g_build_filename(directory, MANIFEST_NAME, NULL);
    if (!file_exists(path)) {
        return error_input("%s: not a dataset: " MANIFEST_NAME
                           " is missing; 'rtlens mine' creates one",
                           directory);
    }
    g_autoptr(json_t) manifest = NULL;
    TRY(json_read_file(&manifest, path));
    if (g_strcmp0(json_string_value(json_object_get(manifest, "format")), MANIFEST_FORMAT) != 0) {
        return error_input(
            "%s: not a dataset manifest; expected \"format\": \"" MANIFEST_FORMAT "\"", path);
    }
    *out = g_steal_pointer(&manifest);
    return STATUS_OK;
}

json_t *manifest_get_part(json_t *manifest, DatasetPart part) {
    return part == PART_SITES ? json_object_get(manifest, "sites") : manifest;
}

char *manifest_format_shard_stem(DatasetPart part, size_t index) {
    return g_strdup_printf("%sshard-%05zu", part == PART_SITES ? "site-" : "", index);
}

char *manifest_format_file_name(const char *stem, GBytes *content) {
    uint64_t checksum = XXH3_64bits(g_bytes_get_data(content, NULL), g_bytes_get_size(content));
    return g_strdup_printf("%s" NAME_SUFFIX_FORMAT, stem, checksum);
}

static Status compute_file_checksum(uint64_t *checksum, const char *path) {
    FILE *stream = fopen(path, "rbe");
    if (!stream) {
        return error_input("%s: %s", path, g_strerror(errno));
    }
    g_autoptr(XXH3_state_t) state = XXH3_createState();
    XXH3_64bits_reset(state);
    char buffer[1 << 16];
    while (!feof(stream) && !ferror(stream)) {
        XXH3_64bits_update(state, buffer, fread(buffer, 1, sizeof buffer, stream));
    }
    Status status = ferror(stream) ? error_failed("%s: %s", path, g_strerror(errno)) : STATUS_OK;
    fclose(stream);
    *checksum = XXH3_64bits_digest(state);
    return status;
}

Status manifest_verify_file(char **path, const char *directory, const char *name) {
    if (!name || !g_regex_match_simple(FILE_PATTERN, name, G_REGEX_RAW, 0)) {
        return error_input("%s/" MANIFEST_NAME
                           ": invalid file name '%s'; expected shard-N-CHECKSUM.h5 or "
                           "requests-CHECKSUM.h5",
                           directory, name ? name : "(not a string)");
    }
    *path = g_build_filename(directory, name, NULL);
    uint64_t checksum = 0;
    TRY(compute_file_checksum(&checksum, *path));
    g_autofree char *suffix = g_strdup_printf(NAME_SUFFIX_FORMAT, checksum);
    if (!g_str_has_suffix(name, suffix)) {
        return error_input("%s: checksum mismatch: found %016" PRIx64
                           ", expected the one in the file name; the file is truncated or "
                           "modified, so copy or mine the dataset again",
                           *path, checksum);
    }
    return STATUS_OK;
}

static bool is_listed(const json_t *manifest, const char *name) {
    const json_t *shards = json_object_get(manifest, "shards");
    for (size_t i = 0; i < json_array_size(shards); i++) {
        if (g_strcmp0(json_string_value(json_array_get(shards, i)), name) == 0) {
            return true;
        }
    }
    return g_strcmp0(json_string_value(json_object_get(manifest, "requests")), name) == 0;
}

void manifest_remove_unlisted(const char *directory) {
    g_autofree char *saved_error =
        g_strdup(error_get_message()); // preserved: this also runs after a failure
    g_autofree char *manifest_path = g_build_filename(directory, MANIFEST_NAME, NULL);
    g_autoptr(json_t) manifest = NULL;
    if (file_exists(manifest_path) && manifest_read(&manifest, directory) != STATUS_OK) {
        error_set("%s", saved_error);
        return;
    }
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (g_regex_match_simple(FILE_PATTERN, name, G_REGEX_RAW, 0) &&
            !is_listed(manifest, name) &&
            !is_listed(manifest_get_part(manifest, PART_SITES), name)) {
            g_autofree char *path = g_build_filename(directory, name, NULL);
            unlink(path);
        }
    }
}
