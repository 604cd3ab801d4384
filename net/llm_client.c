#include "net/llm_client.h"

#include "base/file.h"
#include "base/log.h"
#include "net/http.h"

#include <string.h>
#include <unistd.h>

#define COMPLETIONS_PATH "/chat/completions"

enum { CACHE_VERSION = 2, MAX_QUOTED_CHARACTERS = 300, MIN_SECRET_LENGTH = 8 };
enum { MAX_BACKOFF_SECONDS = 60 };
static constexpr double INITIAL_BACKOFF_SECONDS = 0.5;

const char *const llm_format_names[] = {"schema", "json", "text", NULL};

struct LlmClient {
    const LlmClientSettings *settings;
    char *url, *cache_directory, *system_prompt;
    char *api_key;          // NULL if there is none
    char *request_template; // JSON of the request fields other than "messages"
    GMutex lock;            // guards the fields below
    GCond changed;
    gint64 backoff_until; // monotonic time
    char *failure_message;
};

// The URL is stored in datasets and shown in messages, so it must not contain credentials.
static Status make_url(char **url, const char *endpoint) {
    if (!g_regex_match_simple("^https?://[^/@?#\\s]+(/[^@?#\\s]*)?\\z", endpoint, 0, 0)) {
        return error_input("llm.endpoint must be a URL such as http://127.0.0.1:8080/v1, with no "
                           "user, password or query; pass the API key in " LLM_API_KEY_VARIABLE);
    }
    g_autofree char *base = g_strdup(endpoint);
    for (size_t length = strlen(base); base[length - 1] == '/';) {
        base[--length] = '\0';
    }
    *url =
        g_strconcat(base, g_str_has_suffix(base, COMPLETIONS_PATH) ? "" : COMPLETIONS_PATH, NULL);
    return STATUS_OK;
}

static Status make_request_template(char **text, const LlmClientSettings *settings,
                                    json_t *schema) {
    g_autoptr(json_t) request_template = json_pack("{s:s}", "model", settings->model);
    if (settings->format == LLM_FORMAT_SCHEMA) {
        json_object_set_new(request_template, "response_format",
                            json_pack("{s:s, s:{s:s, s:b, s:O}}", "type", "json_schema",
                                      "json_schema", "name", "reply", "strict", true, "schema",
                                      schema));
    } else if (settings->format == LLM_FORMAT_JSON) {
        json_object_set_new(request_template, "response_format",
                            json_pack("{s:s}", "type", "json_object"));
    }
    for (char **option = settings->options; *option; option++) {
        g_auto(GStrv) parts = g_strsplit(*option, "=", 2);
        if (g_strv_length(parts) != 2) {
            return error_input("each item of llm.options must be NAME=VALUE, not '%s'", *option);
        }
        json_t *value = json_loads(parts[1], JSON_DECODE_ANY, NULL);
        json_object_set_new(request_template, parts[0], value ? value : json_string(parts[1]));
    }
    *text = json_to_string(request_template);
    return STATUS_OK;
}

Status llm_client_new(LlmClient **out, const LlmClientSettings *settings, const char *system_prompt,
                      json_t *schema) {
    g_autoptr(LlmClient) client = g_new0(LlmClient, 1);
    g_mutex_init(&client->lock);
    g_cond_init(&client->changed);
    client->settings = settings;
    client->system_prompt = g_strdup(system_prompt);
    TRY(make_url(&client->url, settings->endpoint));
    TRY(make_request_template(&client->request_template, settings, schema));
    g_autofree char *api_key = g_strdup(g_getenv(LLM_API_KEY_VARIABLE));
    client->api_key = api_key && *g_strstrip(api_key) ? g_steal_pointer(&api_key) : NULL;
    if (!g_str_has_prefix(client->url, "https:") && !http_is_loopback(client->url)) {
        log_warning("%s is not HTTPS, so messages%s cross the network unencrypted", client->url,
                    client->api_key ? " and the key" : "");
    }
    client->cache_directory = *settings->cache_directory ? g_strdup(settings->cache_directory)
                                                         : g_build_filename(g_get_user_cache_dir(),
                                                                            "rtlens-replies", NULL);
    *out = g_steal_pointer(&client);
    return STATUS_OK;
}

void llm_client_free(LlmClient *client) {
    g_mutex_clear(&client->lock);
    g_cond_clear(&client->changed);
    g_free(client->url);
    g_free(client->cache_directory);
    g_free(client->system_prompt);
    g_free(client->api_key);
    g_free(client->request_template);
    g_free(client->failure_message);
    g_free(client);
}

static void record_failure(LlmClient *client, const char *cause) {
    [[maybe_unused]] g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&client->lock);
    client->failure_message = client->failure_message ? client->failure_message : g_strdup(cause);
    g_cond_broadcast(&client->changed);
}

void llm_client_cancel_requests(LlmClient *client) {
    record_failure(client, "stopped");
}

// Waits for the client's backoff, and until the monotonic time `retry_time`.
static Status wait_for_backoff(LlmClient *client, gint64 retry_time) {
    [[maybe_unused]] g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&client->lock);
    while (!client->failure_message &&
           g_get_monotonic_time() < MAX(client->backoff_until, retry_time)) {
        g_cond_wait_until(&client->changed, &client->lock, MAX(client->backoff_until, retry_time));
    }
    return client->failure_message ? error_failed("%s", client->failure_message) : STATUS_OK;
}

// Returns the monotonic time of the next attempt. Only a busy server delays other messages too.
static gint64 schedule_backoff(LlmClient *client, int attempt, const HttpResponse *response,
                               const char *cause) {
    double seconds = INITIAL_BACKOFF_SECONDS * (1 << MIN(attempt - 1, 16));
    seconds = MIN(seconds, MAX_BACKOFF_SECONDS) * g_random_double_range(0.75, 1);
    seconds = MAX(seconds, (double)response->retry_after_seconds);
    gint64 now = g_get_monotonic_time();
    gint64 retry_time = now + (gint64)(seconds * G_USEC_PER_SEC);
    [[maybe_unused]] g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&client->lock);
    if (client->backoff_until <= now) {
        log_info("%s: %s; trying again in %.1f s", client->url, cause, seconds);
    }
    if (response->retry_after_seconds > 0 || response->status == 429 || response->status == 503 ||
        response->status == 529) {
        client->backoff_until = MAX(client->backoff_until, retry_time);
    }
    return retry_time;
}

// Servers may echo the API key. A short placeholder such as "none" is not redacted.
static char *redact_api_key(const LlmClient *client, const char *text) {
    GString *copy = g_string_new(text);
    if (client->api_key && strlen(client->api_key) >= MIN_SECRET_LENGTH) {
        g_string_replace(copy, client->api_key, "[key]", 0);
    }
    return g_string_free(copy, FALSE);
}

static char *describe_response(const LlmClient *client, const HttpResponse *response) {
    g_autoptr(json_t) body = json_loads(response->text->str, 0, NULL);
    g_autofree char *body_text =
        body ? json_to_string(body) : g_utf8_make_valid(response->text->str, -1);
    const char *server_message = body_text;
    json_unpack(body, "{s:{s:s}}", "error", "message", &server_message);
    g_autofree char *redacted = redact_api_key(client, server_message);
    g_autofree char *excerpt =
        g_utf8_substring(redacted, 0, MIN(g_utf8_strlen(redacted, -1), MAX_QUOTED_CHARACTERS));
    return g_strdup_printf("HTTP %ld%s%s", response->status, *excerpt ? ": " : "",
                           g_strdelimit(excerpt, "\r\n", ' '));
}

static const char *get_status_hint(long status) {
    if (status == 401 || status == 403) {
        return "\n  The key is read from " LLM_API_KEY_VARIABLE ".";
    }
    if (status / 100 == 3) {
        return "\n  Redirects are not followed: set llm.endpoint to the final URL.";
    }
    return "\n  Check llm.model, and llm.endpoint, which usually ends in /v1.";
}

// `content` is a string, or an array of parts, of which only the text parts count.
static char *join_content(const json_t *content) {
    GString *text = g_string_new(json_string_value(content));
    for (size_t i = 0; i < json_array_size(content); i++) {
        json_t *part = json_array_get(content, i);
        const char *type = "text";
        const char *part_text = json_string_value(part);
        json_unpack(part, "{s?s, s?s}", "type", &type, "text", &part_text);
        if (part_text && (g_str_equal(type, "text") || g_str_equal(type, "output_text"))) {
            g_string_append(text, part_text);
        }
    }
    return g_string_free_and_steal(text);
}

static LlmReply make_reply(LlmOutcome outcome, const char *text) {
    return (LlmReply){.text = g_strdup(text), .outcome = outcome};
}

// Sets *needs_backoff to false if the model, and not the server, caused an incomplete reply.
static LlmReply parse_choice(bool *needs_backoff, const LlmClient *client, const json_t *choice) {
    const char *finish_reason = json_string_value(json_object_get(choice, "finish_reason"));
    if (g_strcmp0(finish_reason, "error") == 0) {
        return make_reply(LLM_UNANSWERED, "the reply's finish_reason is 'error'");
    }
    *needs_backoff = false;
    if (g_strcmp0(finish_reason, "length") == 0) {
        return make_reply(
            LLM_UNANSWERED,
            "the reply's finish_reason is 'length'; raise the token limit in llm.options");
    }
    if (g_strcmp0(finish_reason, "content_filter") == 0) {
        return make_reply(LLM_REJECTED, "the reply's finish_reason is 'content_filter'");
    }
    g_autofree char *content =
        join_content(json_object_get(json_object_get(choice, "message"), "content"));
    return *g_strstrip(content) ? (LlmReply){.text = redact_api_key(client, content)}
                                : make_reply(LLM_UNANSWERED, "the reply has no content");
}

// Fails if the response shows that no message can succeed.
static Status parse_response(LlmReply *out, bool *needs_backoff, const LlmClient *client,
                             const HttpResponse *response) {
    g_autoptr(json_t) body =
        response->status == 200 ? json_loads(response->text->str, JSON_ALLOW_NUL, NULL) : NULL;
    const json_t *choices = json_object_get(body, "choices");
    if (json_array_size(choices) > 0) {
        *out = parse_choice(needs_backoff, client, json_array_get(choices, 0));
        return STATUS_OK;
    }
    g_autofree char *description = describe_response(client, response);
    if (response->status == 400 || response->status == 413 || response->status == 422) {
        *out = make_reply(LLM_REJECTED, description);
    } else if (response->is_retryable || choices || json_object_get(body, "error")) {
        *out = make_reply(LLM_UNANSWERED,
                          description); // gateways report upstream errors with HTTP 200
    } else {
        return error_failed("%s%s%s", response->status == 200 ? "not a chat completion: " : "",
                            description, get_status_hint(response->status));
    }
    return STATUS_OK;
}

static Status send_once(LlmReply *out, bool *needs_backoff, HttpResponse *response,
                        const LlmClient *client, const char *body) {
    HttpRequest request = {.url = client->url,
                           .token = client->api_key,
                           .idle_timeout_seconds = client->settings->timeout_seconds};
    if (http_post_json(response, &request, body) == STATUS_OK) {
        TRY(response->is_retryable ? http_check_retry_after(response) : STATUS_OK);
        return parse_response(out, needs_backoff, client, response);
    }
    if (!response->is_retryable) {
        return STATUS_FAILED;
    }
    *out = make_reply(LLM_UNANSWERED, error_get_message());
    return STATUS_OK;
}

static Status send_with_retries(LlmReply *out, LlmClient *client, const char *body) {
    gint64 retry_time = 0;
    for (int attempt = 1;; attempt++) {
        TRY(wait_for_backoff(client, retry_time));
        g_auto(HttpResponse) response = {0};
        bool needs_backoff = true;
        if (send_once(out, &needs_backoff, &response, client, body) != STATUS_OK) {
            return error_failed("%s: %s", client->url, error_get_message());
        }
        if (out->outcome != LLM_UNANSWERED || attempt >= client->settings->max_attempts) {
            return STATUS_OK;
        }
        g_autofree char *cause = g_steal_pointer(&out->text);
        retry_time = needs_backoff ? schedule_backoff(client, attempt, &response, cause) : 0;
    }
}

// A corrupt entry is a cache miss, and is overwritten. Version 1 also stored empty and truncated
// replies, which lack the end of the JSON object.
static char *read_cache_entry(const char *path) {
    g_autoptr(json_t) entry = json_load_file(path, 0, NULL);
    int version = 0;
    const char *text = NULL;
    bool is_valid = json_unpack(entry, "{s:i, s:s}", "version", &version, "reply", &text) == 0;
    return is_valid && (version == CACHE_VERSION || (version == 1 && strchr(text, '}')))
               ? g_strdup(text)
               : NULL;
}

// Requests may cost money, so check that the cache is writable before sending.
static Status send_and_cache(LlmReply *reply, LlmClient *client, const char *body,
                             const char *path) {
    if (g_mkdir_with_parents(client->cache_directory, 0700) != 0 ||
        access(client->cache_directory, W_OK) != 0) {
        return file_report_write_error(client->cache_directory);
    }
    TRY(send_with_retries(reply, client, body));
    g_autoptr(json_t) entry =
        json_pack("{s:i, s:s}", "version", CACHE_VERSION, "reply", reply->text);
    return reply->outcome == LLM_COMPLETED ? json_write_file(path, entry) : STATUS_OK;
}

Status llm_client_send_message(LlmReply *reply, LlmClient *client, const char *message) {
    g_autoptr(json_t) request = json_loads(client->request_template, 0, NULL);
    json_object_set_new(request, "messages",
                        json_pack("[{s:s, s:o}, {s:s, s:o}]", "role", "system", "content",
                                  json_make_string(client->system_prompt), "role", "user",
                                  "content", json_make_string(message)));
    g_autofree char *body = json_to_string(request);
    g_autofree char *cache_key = g_strconcat(client->url, "\n", body, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, cache_key, -1);
    g_autofree char *path = g_strconcat(client->cache_directory, "/", digest, ".json", NULL);
    *reply = (LlmReply){.text = read_cache_entry(path)};
    reply->is_cached = reply->text != NULL;
    Status status = reply->is_cached ? STATUS_OK : send_and_cache(reply, client, body, path);
    if (status != STATUS_OK) {
        record_failure(client, error_get_message());
    }
    return status;
}
