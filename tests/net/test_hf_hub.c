// The hub client against a mock hub on loopback, which redirects like the real one.
#include "tests/support/support.h"

#include "base/file.h"
#include "net/hf_hub.h"
#include "tests/support/server.h"

#include <unistd.h>

#define COMMIT "1111111111111111111111111111111111111111"
#define LATER_COMMIT "2222222222222222222222222222222222222222"
#define CONFIG_HASH "9e26dfeeb6e641a33dae4961196235bdb965b21b" // git hash-object of {}
#define WEIGHTS_HASH                                                                               \
    "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" // SHA-256 of abc
#define MODEL "/acme/tiny/resolve/"
#define CONFIG_PATH "/small"
#define SHARED_BLOB "blobs/77/7777777777777777777777777777777777777777777777777777777777777777"
#define TOKEN "made-up"
#define ROOT "models--acme--tiny/"

// `response` omits the leading "HTTP/1.1 ". STORE in it is replaced with the storage server's URL.
typedef struct {
    const char *path_prefix; // matched against the request path
    const char *response;
    int remaining_uses; // matches left; 0 for no limit
} Route;

#define METADATA_HEADERS(commit, tag) "X-Repo-Commit: " commit "\r\nX-Linked-Etag: \"" tag "\"\r\n"
#define CONFIG_RESPONSE                                                                            \
    "307 Moved\r\n" METADATA_HEADERS(COMMIT, CONFIG_HASH) "Location: " CONFIG_PATH "\r\n\r\nmoved"
#define WEIGHTS_RESPONSE                                                                           \
    "302 Found\r\n" METADATA_HEADERS(COMMIT, WEIGHTS_HASH) "Location: STORE/large\r\n\r\n"

static const Route default_routes[] = {
    {MODEL "main/config.json", CONFIG_RESPONSE, 0},
    {MODEL COMMIT "/config.json", CONFIG_RESPONSE, 0},
    {MODEL COMMIT "/sub/weights", WEIGHTS_RESPONSE, 0},
    {CONFIG_PATH, "200 OK\r\nContent-Length: 2\r\n\r\n{}", 0},
    {"/large", "200 OK\r\nContent-Length: 3\r\nETag: \"other\"\r\n\r\nabc", 0},
    {"", "404 Not Found\r\n\r\n", 0}};
static const char *const files[] = {"config.json", "sub/weights", NULL};

static Server hub, storage;
static Route injected_route; // takes precedence over default_routes
static GMutex mutex;
static const char *cache;

static const char *select_response(const char *target) {
    if (injected_route.path_prefix && g_str_has_prefix(target, injected_route.path_prefix)) {
        injected_route.path_prefix =
            --injected_route.remaining_uses == 0 ? NULL : injected_route.path_prefix;
        return injected_route.response;
    }
    const Route *route = default_routes;
    while (!g_str_has_prefix(target, route->path_prefix)) {
        route++;
    }
    return route->response;
}

static char *handle_request(const char *request) {
    if (strstr(request, "GET /large") && strstr(request, "Range: bytes=2-")) {
        return g_strdup("206 Partial\r\nContent-Range: bytes 2-2/3\r\nContent-Length: 1\r\n\r\nc");
    }
    if (strstr(request, "GET /large") && strstr(request, "Range: bytes=3-")) {
        return g_strdup("416 Not Satisfiable\r\n\r\n");
    }
    g_mutex_lock(&mutex);
    GString *response = g_string_new(select_response(strchr(request, ' ') + 1));
    g_mutex_unlock(&mutex);
    g_string_replace(response, "STORE", storage.url, 0);
    return g_string_free(response, FALSE);
}

// Sets up an empty cache and a working hub, and clears the user's environment settings.
static void reset_fixture(void) {
    static int cache_count;
    g_autofree char *name = g_strdup_printf("cache%d/hub", cache_count++);
    cache = get_temp_path(name);
    g_setenv("HF_HUB_CACHE", cache, TRUE);
    g_setenv("HF_ENDPOINT", hub.url, TRUE);
    g_setenv("no_proxy", "*", TRUE);
    g_unsetenv("HF_TOKEN");
    g_unsetenv("HF_HUB_OFFLINE");
    injected_route = (Route){0};
    g_string_truncate(hub.requests, 0);
    g_string_truncate(storage.requests, 0);
}

static void assert_file_content(const char *directory, const char *name, const char *expected) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autofree char *content = NULL;
    assert_ok(file_read(&content, NULL, path));
    assert_string_equal(content, expected);
}

static void assert_fetches(void) {
    g_autofree char *directory = NULL;
    assert_ok(hf_hub_fetch_model(&directory, "acme/tiny", files));
    assert_true(g_str_has_prefix(directory, cache));
    assert_file_content(directory, "config.json", "{}");
    assert_file_content(directory, "sub/weights", "abc");
}

static void assert_fetch_fails(const char *model, Status expected, const char *cause) {
    g_autofree char *directory = NULL;
    assert_int_equal(hf_hub_fetch_model(&directory, model, files), expected);
    assert_contains(error_get_message(), cause);
}

TEST(test_hf_hub_caches_download) {
    reset_fixture();
    assert_fetches();
    assert_file_content(cache, ROOT "refs/main", COMMIT);
    assert_file_content(cache, ROOT "blobs/" CONFIG_HASH, "{}");
    g_autofree char *link = g_build_filename(cache, ROOT "snapshots/" COMMIT "/sub/weights", NULL);
    g_autofree char *target = g_file_read_link(link, NULL);
    assert_string_equal(target, "../../../blobs/" WEIGHTS_HASH);

    g_string_truncate(hub.requests, 0);
    assert_fetches();
    g_setenv("HF_HUB_OFFLINE", "1", TRUE);
    assert_fetches();
    assert_string_equal(hub.requests->str, "");
}

TEST(test_hf_hub_refetches_only_invalid_blobs) {
    reset_fixture();
    assert_fetches();
    assert_contains(hub.requests->str, CONFIG_PATH);
    g_autofree char *blob = g_build_filename(cache, ROOT "blobs/" WEIGHTS_HASH, NULL);
    assert_int_equal(unlink(blob), 0);
    g_string_truncate(hub.requests, 0);
    assert_fetches();
    assert_ok(file_write(blob, "abd", 3));
    assert_fetches();
    assert_null(strstr(hub.requests->str, CONFIG_PATH));
    g_autoptr(ProcessResult) backup = run_process_ok("sh", "-c", "cat \"$0\".modified-*", blob);
    assert_string_equal(backup->out, "abd");
}

// huggingface_hub stores a Xet file once for all models, under a hash that is not its SHA-256.
TEST(test_hf_hub_never_removes_shared_blob) {
    reset_fixture();
    assert_fetches();
    process_result_free(run_process_ok("sh", "-c",
                                       "cd \"$0\"; mkdir -p blobs/77; mv " ROOT
                                       "blobs/" WEIGHTS_HASH " " SHARED_BLOB
                                       "; ln -s ../../" SHARED_BLOB " " ROOT "blobs/" WEIGHTS_HASH,
                                       cache));
    g_setenv("HF_HUB_OFFLINE", "1", TRUE);
    assert_fetches();

    g_autofree char *shared_path = g_build_filename(cache, SHARED_BLOB, NULL);
    assert_ok(file_write(shared_path, "edited", 6));
    assert_fetch_fails("acme/tiny", STATUS_FAILED, "sub/weights does not match its hash");
    g_unsetenv("HF_HUB_OFFLINE");
    assert_fetches();
    assert_file_content(cache, SHARED_BLOB, "edited");
}

TEST(test_hf_hub_fetches_revision) {
    reset_fixture();
    g_autofree char *by_commit = NULL;
    assert_ok(hf_hub_fetch_model(&by_commit, "acme/tiny@" COMMIT, files));
    assert_null(strstr(hub.requests->str, "/main/"));
    injected_route = (Route){MODEL "refs%2Fpr%2F1/config.json", CONFIG_RESPONSE, 0};
    g_autofree char *by_branch = NULL;
    assert_ok(hf_hub_fetch_model(&by_branch, "acme/tiny@refs/pr/1", files));
    assert_string_equal(by_branch, by_commit);
    assert_file_content(cache, ROOT "refs/refs/pr/1", COMMIT);
    assert_fetch_fails("acme/tiny@v2", STATUS_BAD_INPUT, "revision v2");
    injected_route = (Route){MODEL LATER_COMMIT, CONFIG_RESPONSE, 0};
    assert_fetch_fails("acme/tiny@" LATER_COMMIT, STATUS_FAILED, "received " COMMIT);
    g_setenv("HF_HUB_OFFLINE", "1", TRUE);
    assert_fetch_fails("acme/tiny", STATUS_FAILED, "not fully cached");
}

TEST(test_hf_hub_resumes_interrupted_download) {
    reset_fixture();
    injected_route = (Route){"/large", "200 OK\r\nContent-Length: 3\r\n\r\nab", 1};
    assert_fetches();
    assert_contains(storage.requests->str, "Range: bytes=2-");

    // What an earlier run left, and the number of requests that complete it.
    const struct {
        const char *content;
        guint request_count;
    } cases[] = {{"ab", 1}, {"abc", 1}, {"xy", 2}, {"xyz", 2}, {"ignored range", 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        reset_fixture();
        g_autofree char *directory = g_build_filename(cache, ROOT "blobs", NULL);
        g_autofree char *path = g_build_filename(directory, WEIGHTS_HASH ".rtlens-partial", NULL);
        assert_ok(file_make_directory(directory));
        assert_ok(file_write(path, cases[i].content, strlen(cases[i].content)));
        assert_fetches();
        assert_false(file_exists(path));
        assert_contains(storage.requests->str, "Range: bytes=");
        assert_int_equal(g_string_replace(storage.requests, "GET /large", "", 0),
                         cases[i].request_count);
    }
}

TEST(test_hf_hub_honors_retry_after) {
    reset_fixture();
    injected_route = (Route){MODEL, "429 Slow down\r\nRetry-After: 1\r\n\r\n", 1};
    gint64 start = g_get_monotonic_time();
    assert_fetches();
    assert_true(g_get_monotonic_time() - start >= G_USEC_PER_SEC);
    reset_fixture();
    injected_route = (Route){MODEL, "429 Tomorrow\r\nRetry-After: 7200\r\n\r\n", 1};
    assert_fetch_fails("acme/tiny", STATUS_FAILED, "a wait of 120 minutes");
}

TEST(test_hf_hub_sends_token_only_to_hub) {
    reset_fixture();
    g_setenv("HF_TOKEN", TOKEN "\n", TRUE);
    assert_fetches();
    assert_contains(hub.requests->str, "Authorization: Bearer " TOKEN "\r\n");
    assert_contains(storage.requests->str, "GET /large");
    assert_null(strstr(storage.requests->str, TOKEN));
}

TEST(test_hf_hub_tolerates_response_variants) {
    const Route routes[] = {
        {MODEL "main/",
         "200 OK\r\nx-repo-commit: " COMMIT "\r\netag: W/\"" CONFIG_HASH "\"\r\n\r\n", 0},
        {MODEL "main/", "307 Renamed\r\nLocation: " MODEL COMMIT "/config.json\r\n\r\n", 0},
        {"/large", "503 Busy\r\n\r\nlater", 1},
        {"/large", "200 OK\r\nContent-Length: 9\r\n\r\nwrong", 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
        reset_fixture();
        injected_route = routes[i];
        assert_fetches();
    }
}

TEST(test_hf_hub_fails_cleanly) {
    const struct {
        Route route;
        Status status;
        const char *cause;
    } cases[] = {
        {{"/large", "200 OK\r\n\r\nabd", 0},
         STATUS_FAILED,
         "sub/weights of acme/tiny: the download is corrupt"},
        {{CONFIG_PATH, "200 OK\r\n\r\n", 0}, STATUS_FAILED, "corrupt"},
        {{"/large", "500 Broken\r\n\r\n", 0}, STATUS_FAILED, "HTTP 500"},
        {{MODEL, "401 No\r\n\r\n", 0}, STATUS_BAD_INPUT, "HF_TOKEN"},
        {{MODEL COMMIT "/sub", "404 No\r\n\r\n", 0}, STATUS_BAD_INPUT, "lacks this file"},
        {{MODEL, "200 Sign in\r\n\r\n", 0}, STATUS_FAILED, "check HF_ENDPOINT"},
        {{MODEL, "200 OK\r\n" METADATA_HEADERS("../../../out", CONFIG_HASH) "\r\n", 0},
         STATUS_FAILED,
         "valid"},
        {{MODEL, "200 OK\r\n" METADATA_HEADERS(COMMIT, "../../../out") "\r\n", 0},
         STATUS_FAILED,
         "valid"},
        {{MODEL COMMIT "/sub", "200 OK\r\n" METADATA_HEADERS(LATER_COMMIT, WEIGHTS_HASH) "\r\n", 0},
         STATUS_FAILED,
         "received " LATER_COMMIT},
        {{"/large", "302 Found\r\nLocation: /large\r\n\r\n", 0}, STATUS_FAILED, "redirects"},
        {{"/large", "302 Found\r\nLocation: ftp+STORE/large\r\n\r\n", 0},
         STATUS_FAILED,
         "not an http"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        reset_fixture();
        injected_route = cases[i].route;
        assert_fetch_fails("acme/tiny", cases[i].status, cases[i].cause);
        g_autoptr(ProcessResult) leftovers =
            run_process_ok("find", get_temp_path(""), "-name", "*partial*", "-o", "-name", "out");
        assert_string_equal(leftovers->out, "");
        g_autofree char *reference = g_build_filename(cache, ROOT "refs/main", NULL);
        assert_false(file_exists(reference));
        injected_route = (Route){0};
        assert_fetches();
    }
}

TEST(test_hf_hub_explains_offline_failure) {
    reset_fixture();
    g_setenv("HF_HUB_OFFLINE", "True", TRUE);
    assert_fetch_fails("acme/tiny", STATUS_FAILED, "HF_HUB_OFFLINE is set");
    assert_contains(error_get_message(), cache);
    assert_string_equal(hub.requests->str, "");

    reset_fixture();
    g_autofree char *address = NULL;
    int unlistened_socket = server_bind(&address);
    g_setenv("HF_ENDPOINT", address, TRUE);
    assert_fetch_fails("acme/tiny", STATUS_FAILED, "hf download acme/tiny config.json sub/weights");
    close(unlistened_socket);
}

TEST(test_hf_hub_uses_proxy) {
    reset_fixture();
    g_setenv("no_proxy", "", TRUE);
    g_unsetenv("NO_PROXY");
    g_setenv("http_proxy", storage.url, TRUE);
    assert_fetch_fails("acme/tiny", STATUS_BAD_INPUT, "HTTP 404");
    assert_contains(storage.requests->str, "HEAD http://127.0.0.1:");
    assert_string_equal(hub.requests->str, "");
}

TEST(test_hf_hub_honors_cache_variables) {
    reset_fixture();
    g_setenv("HF_HUB_CACHE", "", TRUE);
    g_setenv("HF_HOME", get_temp_path("home"), TRUE);
    g_setenv("XDG_CACHE_HOME", get_temp_path("xdg"), TRUE);
    cache = get_temp_path("home/hub/" ROOT);
    assert_fetches();
    g_unsetenv("HF_HOME");
    cache = get_temp_path("xdg/huggingface/hub/" ROOT);
    assert_fetches();
}

TEST(test_hf_hub_resolves_names_locally) {
    reset_fixture();
    write_temp_file("local/config.json", "{}");
    assert_fetch_fails(get_temp_path("local"), STATUS_BAD_INPUT, "has no sub/weights");
    write_temp_file("local/sub/weights", "abc");
    g_autofree char *directory = NULL;
    assert_ok(hf_hub_fetch_model(&directory, get_temp_path("local"), files));
    assert_string_equal(directory, get_temp_path("local"));

    const char *names[] = {"",      "../absent", "acme/..", "a/b/c", "a--b",
                           "a/b?c", "a/b\n",     "\xff",    "a/b@",  "a/b@../c"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        assert_fetch_fails(names[i], STATUS_BAD_INPUT, "neither a directory nor a hub name");
    }
    char *unset = NULL;
    assert_int_equal(hf_hub_fetch_model(&unset, "acme/tiny", (const char *[]){"a/../../b", NULL}),
                     STATUS_BAD_INPUT);
    assert_string_equal(hub.requests->str, "");
}

TEST(test_hf_hub_caches_absence_of_optional_file) {
    reset_fixture();
    const char *const candidates[] = {"absent.json", "config.json", NULL};
    int index = 0;
    injected_route = (Route){MODEL COMMIT "/absent.json", "401 No\r\n\r\n", 1};
    assert_int_equal(hf_hub_fetch_any(&index, "acme/tiny@" COMMIT, candidates, true),
                     STATUS_BAD_INPUT);
    assert_ok(hf_hub_fetch_any(&index, "acme/tiny@" COMMIT, candidates, true));
    assert_int_equal(index, 1);
    assert_file_content(cache, ROOT "snapshots/" COMMIT "/config.json", "{}");

    g_string_truncate(hub.requests, 0);
    assert_ok(
        hf_hub_fetch_any(&index, "acme/tiny@" COMMIT, (const char *[]){"absent.json", NULL}, true));
    assert_int_equal(index, -1);
    assert_ok(hf_hub_fetch_any(&index, "acme/tiny@" COMMIT,
                               (const char *[]){"new.json", "config.json", NULL}, true));
    assert_int_equal(index, 1);
    assert_string_equal(hub.requests->str, "");
}

static void *fetch_in_thread(void *) {
    g_autofree char *directory = NULL;
    return GINT_TO_POINTER(hf_hub_fetch_model(&directory, "acme/tiny", files));
}

TEST(test_hf_hub_deduplicates_concurrent_downloads) {
    reset_fixture();
    GThread *threads[8];
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
        threads[i] = g_thread_new("job", fetch_in_thread, NULL);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
        assert_int_equal(GPOINTER_TO_INT(g_thread_join(threads[i])), STATUS_OK);
    }
    assert_fetches();
    assert_int_equal(g_string_replace(storage.requests, "GET /large", "", 0), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_hf_hub_caches_download),
        cmocka_unit_test(test_hf_hub_refetches_only_invalid_blobs),
        cmocka_unit_test(test_hf_hub_never_removes_shared_blob),
        cmocka_unit_test(test_hf_hub_fetches_revision),
        cmocka_unit_test(test_hf_hub_resumes_interrupted_download),
        cmocka_unit_test(test_hf_hub_honors_retry_after),
        cmocka_unit_test(test_hf_hub_sends_token_only_to_hub),
        cmocka_unit_test(test_hf_hub_tolerates_response_variants),
        cmocka_unit_test(test_hf_hub_fails_cleanly),
        cmocka_unit_test(test_hf_hub_explains_offline_failure),
        cmocka_unit_test(test_hf_hub_uses_proxy),
        cmocka_unit_test(test_hf_hub_honors_cache_variables),
        cmocka_unit_test(test_hf_hub_resolves_names_locally),
        cmocka_unit_test(test_hf_hub_caches_absence_of_optional_file),
        cmocka_unit_test(test_hf_hub_deduplicates_concurrent_downloads),
    };
    server_start(&storage, handle_request);
    server_start(&hub, handle_request);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    server_stop(&hub);
    server_stop(&storage);
    return failures;
}
