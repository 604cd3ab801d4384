#include "net/hf_blob.h"

#include "base/file.h"
#include "base/log.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/stat.h>

enum { SHA256_DIGITS = 64 };

static bool is_hash(const char *text, size_t digit_count) {
    return text && strspn(text, "0123456789abcdef") == digit_count && !text[digit_count];
}

bool hf_is_commit_id(const char *text) {
    return is_hash(text, HF_SHA1_DIGITS);
}

bool hf_is_blob_hash(const char *text) {
    return is_hash(text, HF_SHA1_DIGITS) || is_hash(text, SHA256_DIGITS);
}

Status hf_blob_verify(const char *path, const char *hash) {
    g_autoptr(GMappedFile) mapping = NULL;
    TRY(file_map(&mapping, path));
    size_t size = g_mapped_file_get_length(mapping);
    bool is_git_blob_id = strlen(hash) == HF_SHA1_DIGITS;
    g_autoptr(GChecksum) checksum =
        g_checksum_new(is_git_blob_id ? G_CHECKSUM_SHA1 : G_CHECKSUM_SHA256);
    if (is_git_blob_id) {
        g_autofree char *prefix = g_strdup_printf("blob %zu", size);
        g_checksum_update(checksum, (const guchar *)prefix, (gssize)strlen(prefix) + 1);
    }
    g_checksum_update(checksum, (const guchar *)g_mapped_file_get_contents(mapping), (gssize)size);
    const char *actual_hash = g_checksum_get_string(checksum);
    return g_str_equal(actual_hash, hash)
               ? STATUS_OK
               : error_failed("the download is corrupt: its hash is %s, expected %s", actual_hash,
                              hash);
}

// Hashing weights takes longer than a whole `locate`, so the symlink's mtime records the last
// verification.
static bool has_changed_since_check(const char *link) {
    struct stat link_stat;
    struct stat blob_stat;
    return lstat(link, &link_stat) == 0 && stat(link, &blob_stat) == 0 &&
           (blob_stat.st_ctim.tv_sec != link_stat.st_mtim.tv_sec
                ? blob_stat.st_ctim.tv_sec > link_stat.st_mtim.tv_sec
                : blob_stat.st_ctim.tv_nsec >= link_stat.st_mtim.tv_nsec);
}

// Only the first symlink names the content's hash: huggingface_hub may link blobs/HASH on to a file
// that models share, which is named by its Xet hash.
bool hf_blob_is_modified(const char *link) {
    g_autofree char *target = has_changed_since_check(link) ? g_file_read_link(link, NULL) : NULL;
    const char *blob = target ? g_strrstr(target, "../blobs/") : NULL;
    const char *hash = blob ? blob + strlen("../blobs/") : NULL;
    if (!hf_is_blob_hash(hash)) {
        return false;
    }
    Status status = hf_blob_verify(link, hash);
    if (status == STATUS_OK) {
        utimensat(AT_FDCWD, link, NULL, AT_SYMLINK_NOFOLLOW);
    }
    return status == STATUS_FAILED;
}

Status hf_blob_install(const char *download_path, const char *blob_path) {
    if (file_exists(blob_path)) {
        g_autofree char *backup_path = g_strconcat(blob_path, ".modified-XXXXXX", NULL);
        g_autofd int descriptor = g_mkstemp(backup_path);
        if (descriptor < 0 || rename(blob_path, backup_path) != 0) {
            return file_report_write_error(backup_path);
        }
        log_warning("%s did not match its hash and was downloaded again; the previous file is %s",
                    blob_path, backup_path);
    }
    return file_commit(download_path, blob_path);
}
