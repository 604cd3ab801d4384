// rtlens mine against a mock LLM endpoint on loopback, and the audit sample of the result.
#include "base/file.h"
#include "tests/datasets/mining/fixture.h"
#include "tests/support/example.h"
#include "tests/support/server.h"

#include <unistd.h>

#define API_KEY "made-up-key-0123"
constexpr int KEPT_COUNT = 12;
constexpr int MESSAGE_COUNT = 14; // two commits share a message

static Server endpoint, unused_server;
static int request_count;     // requests received so far
static int first_fault_index; // index of the first request that gets `fault_response`
static int remaining_fault_count;
static const char *fault_response;
static const char *faulty_message; // if set, only requests that contain it get faults
static const char *cache_directory;

static const char *get_repository(void) {
    const char *path = get_temp_path("history");
    return file_exists(path)
               ? path
               : make_repository(
                     "history",
                     "n=0; edit() { n=$((n + 1)); put $1/rtl/m.sv \"assign x = $n;\" 'assign y = "
                     "0;'\n"
                     "              save \"$2\"; }\n"
                     "edit a 'Add a'; edit b 'Add b'\n"
                     "for i in 1 2 3 4 5 6 7 8; do edit a \"Raise x to step $i\"; done\n"
                     "edit a 'Raise x to step 8'; edit b 'Perhaps raise x'; edit b 'Perhaps lower "
                     "x'\n"
                     "edit b \"$(printf '=1+1, \"lint\"\\n\\nSigned-off-by: Fixture Writer')\"\n"
                     "edit b 'Tidy x'; edit b 'Babble'; edit b 'Forbidden'\n"
                     "echo text > README; save 'Unsent: it changes no block'\n");
}

static char *handle_request(const char *request) {
    if (request_count++ >= first_fault_index && remaining_fault_count > 0 &&
        (!faulty_message || strstr(request, faulty_message))) {
        remaining_fault_count--;
        return g_strdup(fault_response);
    }
    g_autoptr(json_t) body = json_loads(strstr(request, "\r\n\r\n"), 0, NULL);
    const char *message = "";
    json_unpack(body, "{s:[{}, {s:s}]}", "messages", "content", &message);
    if (g_str_equal(message, "Forbidden")) {
        return g_strdup("400 No\r\n\r\n{\"error\":{\"message\":\"filtered\"}}");
    }
    g_autoptr(json_t) fields =
        json_pack("{s:s, s:s, s:f, s:s, s:s, s:s, s:s}", "rationale", "Sent with " API_KEY, "label",
                  g_str_has_prefix(message, "Tidy") ? "non-functional" : "functional", "confidence",
                  g_str_has_prefix(message, "Perhaps") ? 0.5 : 0.9, "context", "", "intention",
                  message, "old_behaviour", "It was low.", "new_behaviour", "It is high.");
    g_autofree char *content = json_to_string(fields);
    g_autoptr(json_t) reply = json_pack("{s:[{s:{s:s}}]}", "choices", "message", "content",
                                        g_str_equal(message, "Babble") ? "Sure!" : content);
    if (g_str_has_prefix(message, "Perhaps")) { // content as an array of parts
        json_t *choice = json_array_get(json_object_get(reply, "choices"), 0);
        json_object_set_new(json_object_get(choice, "message"), "content",
                            json_pack("[{s:s, s:s}, {s:s, s:s#}, {s:s, s:s}]", "type", "thinking",
                                      "text", "{", "type", "text", "text", content, 9, "type",
                                      "text", "text", content + 9));
    }
    g_autofree char *text = json_to_string(reply);
    return g_strconcat("200 OK\r\n\r\n", text, NULL);
}

static void reset_mock(void) {
    static int cache_count;
    g_autofree char *name = g_strdup_printf("cache%d", cache_count++);
    cache_directory = get_temp_path(name);
    g_setenv("XDG_CACHE_HOME", cache_directory, TRUE);
    request_count = first_fault_index = remaining_fault_count = 0;
    faulty_message = NULL;
    g_string_truncate(endpoint.requests, 0);
}

static void inject_faults(int count, const char *reply) {
    reset_mock();
    remaining_fault_count = count;
    fault_response = reply;
}

static const char *make_endpoint_setting(void) {
    g_autofree char *url = g_strconcat(endpoint.url, "/v1/", NULL);
    return make_override("llm.endpoint", url);
}

#define MINE_ARGUMENTS(name) (RTLENS), "mine", get_repository(), "--out", get_temp_path(name)
#define LLM_MINE_ARGUMENTS(name) MINE_ARGUMENTS(name), make_endpoint_setting(), "llm.model=mock"

static void assert_fails(ProcessResult *owned_result, int status, const char *message) {
    g_autoptr(ProcessResult) result = owned_result;
    assert_contains(result->err, message);
    assert_null(strstr(result->err, API_KEY));
    assert_int_equal(result->exit_status, status);
}

TEST(test_rewriter_builds_requests_without_leaks) {
    reset_mock();
    endpoint.min_pending_count = 4; // hangs unless that many requests are in flight
    g_autoptr(ProcessResult) mined =
        run_process_ok(LLM_MINE_ARGUMENTS("data"), "llm.options=[seed=7,stop=END]");
    assert_int_equal(request_count, MESSAGE_COUNT);
    assert_contains(endpoint.requests->str, "POST /v1/chat/completions HTTP");
    assert_contains(endpoint.requests->str, "Authorization: Bearer " API_KEY "\r\n");
    assert_contains(endpoint.requests->str, "\"type\":\"json_schema\"");
    assert_contains(endpoint.requests->str, "\"seed\":7,\"stop\":\"END\"");
    const char *private_strings[] = {"Unsent", "Fixture", "assign x", "m.sv"};
    for (size_t i = 0; i < G_N_ELEMENTS(private_strings); i++) {
        assert_null(strstr(endpoint.requests->str, private_strings[i]));
    }
    assert_contains(mined->err, "HTTP 400: filtered");
    const char *data = get_temp_path("data");
    assert_int_equal(get_commit_count(data, "kept"), KEPT_COUNT);
    assert_int_equal(get_commit_count(data, "non_functional"), 1);
    assert_int_equal(get_commit_count(data, "malformed"), 1);
    assert_int_equal(get_commit_count(data, "refused"), 1);

    g_autoptr(json_t) requests = export_requests(data);
    const json_t *first = json_array_get(requests, 0);
    assert_string_equal(get_string_member(first, "request"),
                        "It is high.\n\nIt was low.\n\nRaise x to step 1");
    assert_string_equal(get_string_member(json_object_get(first, "structured"), "rationale"),
                        "Sent with [key]");
    g_autoptr(ProcessResult) grep_result =
        run_process("grep", "-ra", API_KEY, data, cache_directory);
    assert_int_equal(grep_result->exit_status, 1);
}

TEST(test_rewriter_resumes_from_cache) {
    reset_mock();
    process_result_free(run_process_ok(LLM_MINE_ARGUMENTS("whole")));
    inject_faults(1, "401 No\r\n\r\n{\"error\":{\"message\":\"" API_KEY " has expired\"}}");
    first_fault_index = 5;
    assert_fails(run_process(LLM_MINE_ARGUMENTS("resumed"), "llm.concurrency=1"), 1,
                 "HTTP 401: [key] has expired");
    assert_int_equal(request_count, 6);
    assert_false(file_exists(get_temp_path("resumed")));

    g_autoptr(ProcessResult) resumed = run_process_ok(LLM_MINE_ARGUMENTS("resumed"));
    assert_contains(resumed->err, "9 messages were sent, and 5 replies came from the cache");
    process_result_free(
        run_process_ok("diff", "-r", get_temp_path("whole"), get_temp_path("resumed")));

    process_result_free(run_process_ok(
        "sh", "-c", "set -- \"$0\"/rtlens-replies/*; truncate -s 30 \"$1\"", cache_directory));
    request_count = 0;
    process_result_free(run_process_ok(LLM_MINE_ARGUMENTS("resumed"), "llm.keep_rules=true",
                                       "min_words=1", "chores="));
    assert_int_equal(request_count,
                     2); // the corrupt entry, and the rejection, which is never cached
    process_result_free(run_process_ok(LLM_MINE_ARGUMENTS("resumed"), "llm.model=other"));
    assert_int_equal(request_count, 2 + MESSAGE_COUNT);
}

TEST(test_rewriter_retries_busy_server) {
    inject_faults(1, "429 Slow down\r\nRetry-After: 1\r\n\r\n");
    gint64 start = g_get_monotonic_time();
    g_autoptr(ProcessResult) mined = run_process_ok(LLM_MINE_ARGUMENTS("busy"));
    assert_true(g_get_monotonic_time() - start >= G_USEC_PER_SEC);
    assert_contains(mined->err, "HTTP 429; trying again in 1.0 s");
    assert_int_equal(request_count, MESSAGE_COUNT + 1);
    assert_int_equal(get_commit_count(get_temp_path("busy"), "kept"), KEPT_COUNT);

    inject_faults(99, "503 Loading\r\n\r\n");
    assert_fails(run_process(LLM_MINE_ARGUMENTS("busy"), "llm.attempts=1"), 1,
                 "5 consecutive messages: HTTP 503");
    inject_faults(99, "429 Tomorrow\r\nRetry-After: 7200\r\n\r\n");
    assert_fails(run_process(LLM_MINE_ARGUMENTS("busy")), 1, "a wait of 120 minutes");
    assert_int_equal(get_commit_count(get_temp_path("busy"), "kept"), KEPT_COUNT);
}

#define CHOICE_RESPONSE(finish_reason, content)                                                    \
    "200 OK\r\n\r\n{\"choices\":[{\"finish_reason\":\"" finish_reason                              \
    "\",\"message\":{\"content\":" content "}}]}"

TEST(test_rewriter_retries_failed_message_without_caching) {
    const char *responses[] = {CHOICE_RESPONSE("error", "\"{}\""),
                               CHOICE_RESPONSE("length", "\"{\""),
                               CHOICE_RESPONSE("stop", "null"),
                               CHOICE_RESPONSE("stop", "[]"),
                               "200 OK\r\n\r\n{\"error\":{\"message\":\"upstream\"}}",
                               "408 Timeout\r\n\r\n",
                               "500 Broken\r\n\r\n",
                               "529 Overloaded\r\n\r\n"};
    const char *data = get_temp_path("retried");
    for (size_t i = 0; i < G_N_ELEMENTS(responses); i++) {
        inject_faults(99, responses[i]);
        faulty_message = "Raise x to step 3";
        g_autoptr(ProcessResult) mined =
            run_process_ok(LLM_MINE_ARGUMENTS("retried"), "llm.attempts=2");
        assert_contains(mined->err, "dropped commit");
        assert_int_equal(request_count, MESSAGE_COUNT + 1);
        assert_int_equal(get_commit_count(data, "unanswered"), 1);
        assert_int_equal(get_commit_count(data, "kept"), KEPT_COUNT - 1);
        remaining_fault_count = 0;
        process_result_free(run_process_ok(LLM_MINE_ARGUMENTS("retried")));
        assert_int_equal(get_commit_count(data, "kept"), KEPT_COUNT);
    }
}

TEST(test_rewriter_resends_incomplete_version_1_entries) {
    reset_mock();
    process_result_free(run_process_ok(LLM_MINE_ARGUMENTS("upgraded")));
    process_result_free(
        run_process_ok("sh", "-c",
                       ("cd \"$0\"/rtlens-replies; sed -i 's/\"version\": *2/\"version\":1/' *\n"
                        "echo '{\"version\":1,\"reply\":\"{\"}' > $(grep -l 'step 3' *)"),
                       cache_directory));
    request_count = 0;
    process_result_free(run_process_ok(LLM_MINE_ARGUMENTS("upgraded")));
    assert_int_equal(request_count, 3); // that entry, the reply without JSON, and the rejection
    assert_int_equal(get_commit_count(get_temp_path("upgraded"), "kept"), KEPT_COUNT);
}

TEST(test_rewriter_reports_endpoint_errors) {
    inject_faults(99, "400 No\r\n\r\nunknown response_format");
    assert_fails(run_process(LLM_MINE_ARGUMENTS("wrong")), 2,
                 "consecutive messages: HTTP 400: unknown response_format");
    inject_faults(99, "200 OK\r\n\r\n<html>Sign in</html>");
    assert_fails(run_process(LLM_MINE_ARGUMENTS("wrong")), 1, "not a chat completion");
    g_autofree char *redirect =
        g_strdup_printf("307 Moved\r\nLocation: %s\r\n\r\n", unused_server.url);
    inject_faults(99, redirect);
    assert_fails(run_process(LLM_MINE_ARGUMENTS("wrong")), 1, "Redirects are not followed");

    g_autofree char *address = NULL;
    int unlistening_socket = server_bind(&address);
    assert_fails(run_process(LLM_MINE_ARGUMENTS("wrong"), make_override("llm.endpoint", address)),
                 1, "connect");
    close(unlistening_socket);
    assert_string_equal(unused_server.requests->str,
                        ""); // neither as the proxy nor by the redirect
}

TEST(test_rewriter_sends_nothing_if_misconfigured) {
    reset_mock();
    process_result_free(run_process_ok(MINE_ARGUMENTS("plain")));
    assert_int_equal(get_commit_count(get_temp_path("plain"), "chore"), 1);
    assert_fails(run_process(MINE_ARGUMENTS("plain"), "llm.model=mock"), 2, "there is no default");
    assert_fails(run_process(LLM_MINE_ARGUMENTS("plain"), "llm.options=seed"), 2, "NAME=VALUE");
    assert_fails(run_process(LLM_MINE_ARGUMENTS("plain"), "llm.cache=/dev/null/replies"), 1,
                 "/dev/null/replies");
    g_autofree char *query = g_strconcat(endpoint.url, "/v1?key=" API_KEY, NULL);
    assert_fails(run_process(LLM_MINE_ARGUMENTS("plain"), make_override("llm.endpoint", query)), 2,
                 "pass the API key in");
    assert_int_equal(request_count, 0);
    assert_false(file_exists(cache_directory));
}

static guint count_occurrences(const char *text, const char *substring) {
    g_autoptr(GString) copy = g_string_new(text);
    return g_string_replace(copy, substring, "", 0);
}

TEST(test_audit_exports_stratified_sample) {
    reset_mock();
    process_result_free(run_process_ok(LLM_MINE_ARGUMENTS("audit")));
    g_autoptr(ProcessResult) all =
        run_process_ok((RTLENS), "export", get_temp_path("audit"), "--format", "audit");
    assert_int_equal(count_occurrences(all->out, "\r\n,,,,,1,"), KEPT_COUNT);
    assert_int_equal(count_occurrences(all->out, "\"'=1+1, \"\"lint\"\"\""), 2);
    assert_contains(all->out, "\"low_confidence\",\"b/rtl/m.sv:2-2 assign\",\r\n");

    g_autoptr(GHashTable) samples = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (char seed[] = "0"; *seed < '6'; ++*seed) {
        g_autoptr(ProcessResult) sample =
            run_process_ok((RTLENS), "export", get_temp_path("audit"), "--format", "audit",
                           "--sample", "7", "--seed", seed);
        assert_int_equal(count_occurrences(sample->out, "\r\n,,,,,1,0.5,"), 2);
        assert_int_equal(count_occurrences(sample->out, "\r\n,,,,,2,0.9,"), 5);
        assert_uint_in_range(count_occurrences(sample->out, ",\"a\","), 4, 5);
        g_hash_table_add(samples, g_strdup(sample->out));
    }
    assert_true(g_hash_table_size(samples) > 1);
}

TEST(test_mine_applies_hunk_rules) {
    const char *history = make_repository(
        "hunks",
        "m() { put rtl/a.sv \"$1\" 'wire gap;' \"assign x = $2;\" 'assign y = 0;' \"$3\"; }\n"
        "m 'wire w;' 0; save 'Add the design'\n"
        "m 'wire  w; ' 1 '// why'; save 'Change a block and a comment'\n"
        "m 'wire v;' 2; save 'Change a declaration too'\n"
        "m 'wire v;' 3 'wire ( ;'; save 'Break the syntax too'\n");
    const char *data = get_temp_path("hunks-data");
    assert_mine_ok(history, "--out", data, "hunks=any");
    assert_int_equal(get_commit_count(data, "kept"), 3);
    assert_mine_ok(history, "--out", data);
    assert_int_equal(get_commit_count(data, "kept"), 2);
    reset_mock();
    assert_mine_ok(history, "--out", data, make_endpoint_setting(), "llm.model=mock",
                   "sites=false");
    assert_int_equal(get_commit_count(data, "unparsed"), 1);
    assert_int_equal(request_count, 2);
    assert_mine_ok(history, "--out", data, "hunks=in_blocks");
    assert_int_equal(get_commit_count(data, "unmapped_hunk"), 1);
    assert_labels(data, "Change a block and a comment\trtl/a.sv\t4\t4\tassign\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_rewriter_builds_requests_without_leaks),
        cmocka_unit_test(test_rewriter_resumes_from_cache),
        cmocka_unit_test(test_rewriter_retries_busy_server),
        cmocka_unit_test(test_rewriter_retries_failed_message_without_caching),
        cmocka_unit_test(test_rewriter_resends_incomplete_version_1_entries),
        cmocka_unit_test(test_rewriter_reports_endpoint_errors),
        cmocka_unit_test(test_rewriter_sends_nothing_if_misconfigured),
        cmocka_unit_test(test_audit_exports_stratified_sample),
        cmocka_unit_test(test_mine_applies_hunk_rules),
    };
    server_start(&endpoint, handle_request);
    server_start(&unused_server, handle_request);
    g_setenv("RTLENS_API_KEY", API_KEY "\n", TRUE);
    g_setenv("http_proxy", unused_server.url, TRUE);
    g_unsetenv("no_proxy");
    g_unsetenv("NO_PROXY");
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    server_stop(&endpoint);
    server_stop(&unused_server);
    return failures;
}
