// The cache layout of huggingface_hub, under models--OWNER--NAME:
//   blobs/HASH                file contents, named by SHA-256 or Git blob id
//   snapshots/COMMIT/FILE     relative symlink to a blob
//   .no_exist/COMMIT/FILE     empty; the commit has no such file
//   refs/REVISION             a branch's or tag's commit; written last, so never a partial download
#include "net/hf_hub.h"

#include "base/file.h"
#include "base/log.h"
#include "net/hf_blob.h"
#include "net/http.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

enum { DEFAULT_IDLE_TIMEOUT_SECONDS = 60 };

typedef struct {
    const char *model, *revision;
    const char *model_directory; // the model's directory in the cache
    const char *lock_directory;  // directory of its lock files
    const char *endpoint;
    const char *token;
    char commit[HF_SHA1_DIGITS + 1]; // empty until known
    bool *is_absent;                 // set if a file does not exist; may be NULL
} HubClient;

// Returns NULL when the variable is unset or empty.
static const char *get_nonempty_env(const char *name) {
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

static char *get_cache_directory(void) {
    static const char *const candidates[][2] = {
        {"HF_HUB_CACHE", ""}, {"HF_HOME", "hub"}, {"XDG_CACHE_HOME", "huggingface/hub"}};
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        const char *base = get_nonempty_env(candidates[i][0]);
        if (base) {
            bool in_home = g_str_has_prefix(base, "~/");
            return g_build_filename(in_home ? g_get_home_dir() : "", base + in_home,
                                    candidates[i][1], NULL);
        }
    }
    return g_build_filename(g_get_home_dir(), ".cache/huggingface/hub", NULL);
}

static bool is_offline(void) {
    const char *value = get_nonempty_env("HF_HUB_OFFLINE");
    return value && g_regex_match_simple("^(1|on|yes|true)$", value, G_REGEX_CASELESS, 0);
}

// A component cannot be empty or start with a dot, which prevents path traversal and URL injection.
#define PATH_COMPONENT "[A-Za-z0-9_][A-Za-z0-9_.-]{0,95}"

static bool is_model_name(const char *name) {
    return g_regex_match_simple("^" PATH_COMPONENT "(/" PATH_COMPONENT ")?\\z", name, G_REGEX_RAW,
                                0) &&
           !strstr(name, "--");
}

static bool is_file_name(const char *name) {
    return g_regex_match_simple("^" PATH_COMPONENT "(/" PATH_COMPONENT ")*\\z", name, G_REGEX_RAW,
                                0);
}

static const char *find_missing_file(const char *directory, const char *const *files) {
    for (; *files; files++) {
        g_autofree char *path = g_build_filename(directory, *files, NULL);
        if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
            break;
        }
    }
    return *files;
}

// Returns the snapshot directory of `revision`, or NULL if its commit is unknown.
static char *find_snapshot(const char *model_directory, const char *revision) {
    g_autofree char *ref_path = g_build_filename(model_directory, "refs", revision, NULL);
    g_autofree char *commit = hf_is_commit_id(revision) ? g_strdup(revision) : NULL;
    if (!commit && (!g_file_get_contents(ref_path, &commit, NULL, NULL) ||
                    !hf_is_commit_id(g_strstrip(commit)))) {
        return NULL;
    }
    return g_build_filename(model_directory, "snapshots", commit, NULL);
}

static Status make_parent_directory(const char *path) {
    g_autofree char *parent = g_path_get_dirname(path);
    return file_make_directory(parent);
}

// A NULL `body` sends a HEAD request, and stops at the response that has the file's metadata.
static Status request_file(HttpResponse *response, const HubClient *hub, const char *file,
                           FILE *body) {
    g_autofree char *revision =
        g_uri_escape_string(*hub->commit ? hub->commit : hub->revision, NULL, FALSE);
    g_autofree char *url =
        g_build_path("/", hub->endpoint, hub->model, "resolve", revision, file, NULL);
    g_autofree char *label = g_strconcat(file, " (MiB)", NULL);
    const char *timeout = get_nonempty_env("HF_HUB_DOWNLOAD_TIMEOUT");
    long timeout_seconds = timeout ? strtol(timeout, NULL, 10) : 0;
    TRY(http_send_request(
        response,
        &(HttpRequest){.url = url,
                       .token = hub->token,
                       .body = body,
                       .label = label,
                       .final_header = body ? NULL : "x-linked-etag",
                       .idle_timeout_seconds =
                           timeout_seconds > 0 ? timeout_seconds : DEFAULT_IDLE_TIMEOUT_SECONDS}));
    if (response->status == 401 || response->status == 403) {
        return error_input("HTTP %ld: there is no such directory or public model; a private or "
                           "gated model requires a valid HF_TOKEN",
                           response->status);
    }
    if (response->status == 404) {
        if (hub->is_absent) {
            *hub->is_absent = true;
        }
        return error_input("HTTP 404: there is no such directory or model, or its revision %s is "
                           "absent or lacks this file",
                           hub->revision);
    }
    return response->status == 200 || (body ? response->is_resumed : response->status / 100 == 3)
               ? STATUS_OK
               : error_failed("the server returned HTTP %ld", response->status);
}

// Fetches the hash of `file`. The first response also pins hub->commit for all later files.
static Status fetch_file_metadata(char **hash, HubClient *hub, const char *file) {
    g_auto(HttpResponse) response = {0};
    TRY(request_file(&response, hub, file, NULL));
    const char *commit = http_get_header(&response, "x-repo-commit");
    const char *etag = http_get_header(&response, "x-linked-etag");
    etag = etag ? etag : http_get_header(&response, "etag");
    etag = etag && g_str_has_prefix(etag, "W/") ? etag + 2 : etag;
    *hash = etag ? g_strstrip(g_strdelimit(g_strdup(etag), "\"", ' ')) : NULL;
    if (!hf_is_commit_id(commit) || !hf_is_blob_hash(*hash)) {
        return error_failed("the reply lacks a valid X-Repo-Commit or ETag, so it is not a model "
                            "hub's; check HF_ENDPOINT and any proxy");
    }
    if (*hub->commit && !g_str_equal(hub->commit, commit)) {
        return error_failed("requested commit %s, but received %s", hub->commit, commit);
    }
    g_strlcpy(hub->commit, commit, sizeof hub->commit);
    return STATUS_OK;
}

// Serializes concurrent downloads, including huggingface_hub's. On a file system without locks,
// concurrent processes write the same bytes at the same offsets. Closing the returned
// descriptor unlocks.
static int lock_blob(const HubClient *hub, const char *hash) {
    g_autofree char *path = g_strdup_printf("%s/%s.lock", hub->lock_directory, hash);
    g_mkdir_with_parents(hub->lock_directory, 0777);
    int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor >= 0 && flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        log_info("waiting for another job's download of %s", hub->model);
        flock(descriptor, LOCK_EX);
    }
    return descriptor;
}

// Continues the download in `path`. An interrupted download stays there for the next run; a corrupt
// one is removed, and sets *can_restart if it was a continuation.
static Status continue_download(bool *can_restart, const HubClient *hub, const char *file,
                                const char *hash, const char *path) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    FILE *stream = descriptor >= 0 ? fdopen(descriptor, "wb") : NULL;
    if (!stream) {
        return file_report_write_error(path);
    }
    g_auto(HttpResponse) response = {0};
    fseeko(stream, 0, SEEK_END);
    Status status = request_file(&response, hub, file, stream);
    bool is_empty = ftello(stream) == 0;
    if (fclose(stream) != 0 && status == STATUS_OK) {
        return file_report_write_error(path);
    }
    bool is_corrupt = status == STATUS_OK && hf_blob_verify(path, hash) != STATUS_OK;
    if (is_corrupt || (is_empty && status != STATUS_OK)) {
        unlink(path);
    }
    *can_restart = is_corrupt && response.is_resumed;
    return is_corrupt ? STATUS_FAILED : status;
}

static Status download_blob(const HubClient *hub, const char *file, const char *hash) {
    g_autofree char *blob = g_build_filename(hub->model_directory, "blobs", hash, NULL);
    [[maybe_unused]] g_autofd int lock = lock_blob(hub, hash);
    if (hf_blob_verify(blob, hash) == STATUS_OK) {
        return STATUS_OK;
    }
    log_info("downloading %s of %s", file, hub->model);
    g_autofree char *path = g_strconcat(blob, ".rtlens-partial", NULL);
    TRY(make_parent_directory(blob));
    bool can_restart = false;
    Status status = continue_download(&can_restart, hub, file, hash, path);
    if (can_restart) {
        status = continue_download(&can_restart, hub, file, hash, path);
    }
    g_autofree char *message = g_strdup(error_get_message());
    if (hf_blob_verify(blob, hash) == STATUS_OK) { // by another process, if there are no locks
        unlink(path);
        return STATUS_OK;
    }
    error_set("%s", message);
    return status == STATUS_OK ? hf_blob_install(path, blob) : status;
}

static Status link_blob(const char *path, const char *file, const char *hash) {
    g_autoptr(GString) target = g_string_new("../../");
    for (const char *slash = strchr(file, '/'); slash; slash = strchr(slash + 1, '/')) {
        g_string_append(target, "../");
    }
    g_string_append_printf(target, "blobs/%s", hash);
    TRY(make_parent_directory(path));
    // The symlink may already exist: from another process, or dangling after its blob was deleted.
    int saved_errno = symlink(target->str, path) == 0 ? 0 : errno;
    return file_exists(path) ? STATUS_OK
                             : error_failed("%s: cannot link: %s", path, g_strerror(saved_errno));
}

static Status fetch_file(HubClient *hub, const char *file) {
    g_autofree char *hash = NULL;
    TRY(fetch_file_metadata(&hash, hub, file));
    g_autofree char *path =
        g_build_filename(hub->model_directory, "snapshots", hub->commit, file, NULL);
    if (file_exists(path) && !hf_blob_is_modified(path)) {
        return STATUS_OK;
    }
    TRY(download_blob(hub, file, hash));
    return link_blob(path, file, hash);
}

static Status fetch_snapshot(char **directory, HubClient *hub, const char *const *files) {
    for (; *files; files++) {
        if (!is_file_name(*files)) {
            return error_input("'%s' is not a valid model file name", *files);
        }
        Status status = fetch_file(hub, *files);
        if (status != STATUS_OK) {
            error_set("cannot download %s of %s: %s", *files, hub->model, error_get_message());
            return status;
        }
    }
    if (!hf_is_commit_id(hub->revision)) {
        g_autofree char *ref_path =
            g_build_filename(hub->model_directory, "refs", hub->revision, NULL);
        TRY(make_parent_directory(ref_path));
        TRY(file_write(ref_path, hub->commit, strlen(hub->commit)));
    }
    *directory = g_build_filename(hub->model_directory, "snapshots", hub->commit, NULL);
    return STATUS_OK;
}

static Status check_snapshot(const char *snapshot, const char *model, const char *const *files) {
    if (!snapshot || find_missing_file(snapshot, files)) {
        return error_failed("%s is not fully cached", model);
    }
    for (; *files; files++) {
        g_autofree char *link = g_build_filename(snapshot, *files, NULL);
        if (hf_blob_is_modified(link)) {
            return error_failed("%s does not match its hash", link);
        }
    }
    return STATUS_OK;
}

static GString *make_cache_name(const char *model) {
    GString *name = g_string_new(model);
    g_string_replace(g_string_prepend(name, "models/"), "/", "--", 0);
    return name;
}

static Status fetch_by_name(char **directory, bool *is_absent, const char *model,
                            const char *revision, const char *const *files) {
    g_autofree char *cache = get_cache_directory();
    g_autoptr(GString) name = make_cache_name(model);
    g_autofree char *model_directory = g_build_filename(cache, name->str, NULL);
    g_autofree char *snapshot = find_snapshot(model_directory, revision);
    if (check_snapshot(snapshot, model, files) == STATUS_OK) {
        *directory = g_steal_pointer(&snapshot);
        return STATUS_OK;
    }
    g_autofree char *lock_directory = g_build_filename(cache, ".locks", name->str, NULL);
    g_autofree char *token =
        get_nonempty_env("HF_TOKEN") ? g_strdup(get_nonempty_env("HF_TOKEN")) : NULL;
    const char *endpoint = get_nonempty_env("HF_ENDPOINT");
    HubClient hub = {.model = model,
                     .revision = revision,
                     .model_directory = model_directory,
                     .lock_directory = lock_directory,
                     .endpoint = endpoint ? endpoint : "https://huggingface.co",
                     .token = token ? g_strstrip(token) : NULL,
                     .is_absent = is_absent};
    g_strlcpy(hub.commit, hf_is_commit_id(revision) ? revision : "", sizeof hub.commit);
    Status status = is_offline()
                        ? error_failed("%s, and HF_HUB_OFFLINE is set", error_get_message())
                        : fetch_snapshot(directory, &hub, files);
    if (status == STATUS_FAILED) {
        g_autofree char *file_names = g_strjoinv(" ", (char **)files);
        error_set(
            "%s\n  Run 'rtlens fetch %s@%s' on a machine that has network access and shares %s,\n"
            "  or give the path of a directory that contains the model's files, such as from\n"
            "  hf download %s %s --revision %s --local-dir DIR",
            error_get_message(), model, revision, cache, model, file_names, revision);
    }
    return status;
}

Status hf_hub_fetch_model(char **directory, const char *model, const char *const *files) {
    if (g_file_test(model, G_FILE_TEST_IS_DIR)) {
        const char *missing = find_missing_file(model, files);
        if (missing) {
            return error_input("the model directory %s has no %s", model, missing);
        }
        *directory = g_strdup(model);
        return STATUS_OK;
    }
    const char *separator = strchrnul(model, '@');
    g_autofree char *name = g_strndup(model, separator - model);
    const char *revision = *separator ? separator + 1 : "main";
    if (!is_model_name(name) || !is_file_name(revision)) {
        return error_input("'%s' is neither a directory nor a hub name such as "
                           "sentence-transformers/all-MiniLM-L6-v2, with an optional @REVISION",
                           model);
    }
    return fetch_by_name(directory, NULL, name, revision, files);
}

// Returns the path of `file` in the `section` of the cache for a commit of the model `name`.
static char *build_commit_path(const char *name, const char *section, const char *commit,
                               const char *file) {
    g_autofree char *cache = get_cache_directory();
    g_autoptr(GString) cache_name = make_cache_name(name);
    return g_build_filename(cache, cache_name->str, section, commit, file, NULL);
}

static Status fetch_optional_file(bool *exists, const char *name, const char *commit,
                                  const char *file, bool is_strict) {
    g_autofree char *marker = build_commit_path(name, ".no_exist", commit, file);
    g_autofree char *path = build_commit_path(name, "snapshots", commit, file);
    *exists = false;
    if (!file_exists(path) && (file_exists(marker) || is_offline())) {
        return file_exists(marker) || !is_strict
                   ? STATUS_OK
                   : error_failed("the cache does not record whether %s has %s, and HF_HUB_OFFLINE "
                                  "is set; run 'rtlens fetch %s@%s' without it",
                                  name, file, name, commit);
    }
    g_autofree char *directory = NULL;
    bool is_absent = false;
    Status status =
        fetch_by_name(&directory, &is_absent, name, commit, (const char *[]){file, NULL});
    if (is_absent && make_parent_directory(marker) == STATUS_OK) {
        (void)file_write(marker, "", 0); // in a read-only cache, the next run asks again
    }
    *exists = status == STATUS_OK;
    return is_absent ? STATUS_OK : status;
}

Status hf_hub_fetch_any(int *index, const char *model, const char *const *candidates,
                        bool is_strict) {
    bool is_directory = g_file_test(model, G_FILE_TEST_IS_DIR);
    g_autofree char *name = g_strndup(model, strcspn(model, "@"));
    const char *commit = strchr(model, '@') ? strchr(model, '@') + 1 : "";
    g_assert(is_directory || (is_model_name(name) && hf_is_commit_id(commit)));
    int first = 0;
    for (; candidates[first]; first++) {
        g_autofree char *path =
            is_directory ? g_build_filename(model, candidates[first], NULL)
                         : build_commit_path(name, "snapshots", commit, candidates[first]);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
            break;
        }
    }
    *index = is_directory && candidates[first] ? first : -1;
    for (int i = candidates[first] ? first : 0; !is_directory && candidates[i] && *index < 0; i++) {
        bool exists = false;
        TRY(fetch_optional_file(&exists, name, commit, candidates[i], is_strict));
        *index = exists ? i : -1;
    }
    return STATUS_OK;
}
