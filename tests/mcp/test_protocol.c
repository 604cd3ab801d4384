// `rtlens mcp` on messages that the official client of drive_server.py does not send.
#include "tests/inference/fixture.h"

#define REQUEST(id, method, params)                                                                \
    "{\"jsonrpc\":\"2.0\",\"id\":" #id ",\"method\":\"" method "\",\"params\":{" params "}}"
#define META(version)                                                                              \
    "\"_meta\":{\"io.modelcontextprotocol/protocolVersion\":\"" version "\","                      \
    "\"io.modelcontextprotocol/clientCapabilities\":{}}"
#define INITIALIZE(version) REQUEST(0, "initialize", "\"protocolVersion\":\"" version "\"") "\n"

// Returns the server's responses to `input`.
static json_t *exchange_messages(const char *input) {
    g_autoptr(ProcessResult) result =
        run_process_ok("sh", "-c", "exec \"$0\" mcp --model lite --no-cache \"$1\" <\"$2\"", RTLENS,
                       (SOURCE_DIR "/examples/soc"), write_temp_file("input", input));
    return parse_json_lines(result->out);
}

static const json_t *get_member(const json_t *responses, size_t index, const char *part,
                                const char *key) {
    return json_object_get(json_object_get(json_array_get(responses, index), part), key);
}

TEST(test_mcp_invalid_message_gets_error_and_server_continues) {
    static const struct {
        const char *message;
        int code;
    } cases[] = {
        {"{\"jsonrpc\":", -32700},
        {"\"\xFF\"", -32700},
        {"[]", -32600},
        {"7", -32600},
        {"{\"id\":1,\"method\":\"tools/list\"}", -32600},
        {REQUEST(null, "tools/list", META("2026-07-28")), -32600},
        {REQUEST(1, "tools/list", ""), -32602},
        {REQUEST(1, "initialize", ""), -32602},
        {REQUEST(1, "tools/call", "\"name\":\"scan\",\"arguments\":[]," META("2026-07-28")),
         -32602},
        {REQUEST(1, "resources/list", META("2026-07-28")), -32601},
        {REQUEST(1, "server/discover", META("1900-01-01")), -32022},
    };
    g_autoptr(GString) input = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_string_append_printf(input, "%s\n", cases[i].message);
    }
    g_string_append_printf(input, "%*s\n%s", 5 << 20, "{}",
                           REQUEST(2, "server/discover", META("2026-07-28")));
    g_autoptr(json_t) responses = exchange_messages(input->str);
    size_t count = G_N_ELEMENTS(cases);
    assert_int_equal(json_array_size(responses), count + 2);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(json_integer_value(get_member(responses, i, "error", "code")),
                         cases[i].code);
    }
    assert_non_null(
        json_object_get(get_member(responses, count - 1, "error", "data"), "supported"));
    assert_contains(json_string_value(get_member(responses, count, "error", "message")), "4 MiB");
    assert_non_null(get_member(responses, count + 1, "result", "supportedVersions"));
}

TEST(test_mcp_initialize_negotiates_version) {
    g_autoptr(json_t) responses = exchange_messages(
        INITIALIZE("2024-11-05") INITIALIZE("2099-01-01") REQUEST(1, "tools/list", ""));
    assert_string_equal(json_string_value(get_member(responses, 0, "result", "protocolVersion")),
                        "2024-11-05");
    assert_string_equal(json_string_value(get_member(responses, 1, "result", "protocolVersion")),
                        "2025-11-25");
    assert_int_equal(json_array_size(get_member(responses, 2, "result", "tools")), 3);
}

TEST(test_mcp_notifications_and_blank_lines_get_no_response) {
#define NOTIFICATION "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}"
    g_autoptr(json_t) responses = exchange_messages("\uFEFF" INITIALIZE(
        "2025-03-26") "\r\n" NOTIFICATION "\r\n[" NOTIFICATION "," REQUEST(1, "ping", "") "]\r\n");
    assert_int_equal(json_array_size(responses), 2);
    assert_int_equal(json_array_size(json_array_get(responses, 1)), 1);
    assert_non_null(json_object_get(json_array_get(json_array_get(responses, 1), 0), "result"));
}

TEST(test_mcp_every_tool_answers_without_handshake) {
#define CALL(name, arguments)                                                                      \
    REQUEST(1, "tools/call",                                                                       \
            "\"name\":\"" name "\",\"arguments\":" arguments "," META("2026-07-28"))               \
    "\n"
    g_autoptr(json_t) responses =
        exchange_messages(CALL("locate", "{\"request\":\"watchdog\",\"top\":50,\"paths\":null}")
                              CALL("trace", "{\"name\":\"slow_tick\"}") CALL("scan", "{}"));
    assert_int_equal(json_array_size(responses), 3);
    for (size_t i = 0; i < 3; i++) {
        assert_true(json_is_false(get_member(responses, i, "result", "isError")));
    }
}

TEST(test_mcp_root_must_be_directory) {
    assert_status_and_message(run_process(RTLENS, "mcp", get_temp_path("missing")), 2,
                              "missing is not a directory");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_mcp_invalid_message_gets_error_and_server_continues),
        cmocka_unit_test(test_mcp_initialize_negotiates_version),
        cmocka_unit_test(test_mcp_notifications_and_blank_lines_get_no_response),
        cmocka_unit_test(test_mcp_every_tool_answers_without_handshake),
        cmocka_unit_test(test_mcp_root_must_be_directory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
