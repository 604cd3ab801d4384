// libcurl is loaded lazily, since it and its TLS libraries take longer to load than most commands
// run.
#include "net/http.h"

#include "base/log.h"
#include "base/shared_library.h"

#define CURL_DISABLE_TYPECHECK // its macros would shadow the members of `curl`
#include <curl/curl.h>
#include <errno.h>
#include <unistd.h>

enum {
    MAX_REDIRECTS = 10,
    MAX_ATTEMPTS = 4,
    CONNECT_TIMEOUT_SECONDS = 15,
    MAX_RETRY_AFTER_SECONDS = 900
};
enum {
    INITIAL_BACKOFF_US = G_USEC_PER_SEC / 4,
    MEBIBYTE = 1 << 20,
    MAX_RESPONSE_BYTES = 4 * MEBIBYTE
};

#define CURL_FUNCTIONS(X)                                                                          \
    X(global_init)                                                                                 \
    X(easy_init) X(easy_setopt) X(easy_perform) X(easy_getinfo) X(easy_cleanup) X(easy_strerror)
#define CURL_MEMBER(name) __typeof__(curl_##name) *(name);
#define CURL_SYMBOL(name) {"curl_" #name, (void *)&curl.name},

static struct {
    CURL_FUNCTIONS(CURL_MEMBER)
} curl;

typedef struct {
    CURL *handle;
    const HttpRequest *request;
    HttpResponse *response;
    Progress progress;
    int write_errno;
    off_t start_offset; // of the response's first byte in the request's `body`
    char error[CURL_ERROR_SIZE];
} Transfer;

// Returns an error message, or NULL on success. The executable's RPATH selects the libcurl it was
// built against.
static void *load_curl(void *) {
    const SharedSymbol symbols[] = {CURL_FUNCTIONS(CURL_SYMBOL)};
    const char *load_error =
        shared_library_load("libcurl.so.4", RTLD_LOCAL, symbols, G_N_ELEMENTS(symbols));
    if (load_error) {
        return g_strdup(load_error);
    }
    CURLcode code = (curl.global_init)(CURL_GLOBAL_DEFAULT);
    return code == CURLE_OK ? NULL : g_strdup(curl.easy_strerror(code));
}

static size_t receive_header(char *bytes, size_t, size_t size, void *context) {
    HttpResponse *response = ((Transfer *)context)->response;
    g_autofree char *line = g_strndup(bytes, size);
    char *colon = strchr(line, ':');
    if (g_str_has_prefix(line, "HTTP/")) { // earlier headers came from a proxy or a redirect
        g_hash_table_remove_all(response->headers);
    } else if (colon) {
        g_hash_table_replace(response->headers, g_ascii_strdown(line, colon - line),
                             g_strstrip(g_strdup(colon + 1)));
    }
    return size;
}

static size_t receive_body(char *bytes, size_t, size_t size, void *context) {
    Transfer *transfer = context;
    FILE *body = transfer->request->body;
    long status = 0;
    curl_off_t total = 0;
    (curl.easy_getinfo)(transfer->handle, CURLINFO_RESPONSE_CODE, &status);
    (curl.easy_getinfo)(transfer->handle, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &total);
    if (status != 200 && status != 206) {
        return size;
    }
    if (status == 200 && transfer->start_offset > 0) { // the server ignored the Range header
        transfer->start_offset = 0;
        fseeko(body, 0, SEEK_SET);
    }
    if (fwrite(bytes, 1, size, body) != size) {
        transfer->write_errno = errno;
        return 0;
    }
    if (total > 0) {
        transfer->progress.total_count = (transfer->start_offset + total) / MEBIBYTE;
        progress_update(&transfer->progress, ftello(body) / MEBIBYTE, NULL);
    }
    return size;
}

static size_t receive_text(char *bytes, size_t, size_t size, void *context) {
    GString *text = ((Transfer *)context)->response->text;
    g_string_append_len(text, bytes, (gssize)size);
    return text->len <= MAX_RESPONSE_BYTES ? size : 0;
}

// The parentheses prevent expansion of curl.h's function-like macros.
#define SET_OPTION(option, value) (curl.easy_setopt)(transfer->handle, CURLOPT_##option, value)

// conda's libcurl defaults to a CA bundle inside the environment, which an installed executable may
// outlive.
static const char *find_ca_bundle(Transfer *transfer) {
    static const char *const variables[] = {"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
                                            "SSL_CERT_FILE"};
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *bundle = g_getenv(variables[i]);
        if (bundle && *bundle) {
            return bundle;
        }
    }
    const char *default_bundles[] = {NULL, "/etc/ssl/certs/ca-certificates.crt",
                                     "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"};
    (curl.easy_getinfo)(transfer->handle, CURLINFO_CAINFO, &default_bundles[0]);
    for (size_t i = 0; i < G_N_ELEMENTS(default_bundles); i++) {
        if (default_bundles[i] && access(default_bundles[i], R_OK) == 0) {
            return default_bundles[i];
        }
    }
    return NULL;
}

// libcurl does not read these environment variables itself.
static void set_certificates(Transfer *transfer) {
    const char *bundle = find_ca_bundle(transfer);
    if (bundle) {
        SET_OPTION(CAINFO, bundle);
        SET_OPTION(PROXY_CAINFO, bundle);
    }
    const char *directory = g_getenv("SSL_CERT_DIR");
    if (directory && *directory) {
        SET_OPTION(CAPATH, directory);
        SET_OPTION(PROXY_CAPATH, directory);
    }
}

static void set_options(Transfer *transfer) {
    SET_OPTION(USERAGENT, "rtlens");
    SET_OPTION(NOSIGNAL, 1L);
    SET_OPTION(NOBODY, (long)(transfer->request->body == NULL));
    SET_OPTION(CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_SECONDS);
    SET_OPTION(LOW_SPEED_LIMIT, 1L);
    SET_OPTION(LOW_SPEED_TIME, transfer->request->idle_timeout_seconds);
    SET_OPTION(ERRORBUFFER, transfer->error);
    SET_OPTION(HEADERFUNCTION, receive_header);
    SET_OPTION(HEADERDATA, transfer);
    SET_OPTION(WRITEFUNCTION, receive_body);
    SET_OPTION(WRITEDATA, transfer);
    set_certificates(transfer);
}

static bool is_transient_error(CURLcode code, long status) {
    if (code == CURLE_OK) {
        return status == 408 || status == 429 || status == 500 ||
               (status >= 502 && status <= 504) || status == 529;
    }
    return code == CURLE_PARTIAL_FILE || code == CURLE_RECV_ERROR || code == CURLE_SEND_ERROR ||
           code == CURLE_GOT_NOTHING || code == CURLE_HTTP2 || code == CURLE_HTTP2_STREAM;
}

static Status report_transfer_error(const Transfer *transfer, CURLcode code) {
    return error_failed("%s%s", *transfer->error ? transfer->error : curl.easy_strerror(code),
                        code == CURLE_PEER_FAILED_VERIFICATION
                            ? " (CURL_CA_BUNDLE can name your site's certificates)"
                            : "");
}

static CURLcode perform_once(Transfer *transfer) {
    CURLcode code = curl.easy_perform(transfer->handle);
    curl_off_t retry_seconds = 0;
    (curl.easy_getinfo)(transfer->handle, CURLINFO_RESPONSE_CODE, &transfer->response->status);
    (curl.easy_getinfo)(transfer->handle, CURLINFO_RETRY_AFTER, &retry_seconds);
    transfer->response->retry_after_seconds = retry_seconds;
    return code;
}

static off_t get_received_size(const Transfer *transfer) {
    return transfer->request->body ? ftello(transfer->request->body) : 0;
}

static CURLcode request_remaining_bytes(Transfer *transfer) {
    off_t offset = transfer->start_offset = get_received_size(transfer);
    g_autofree char *range = offset > 0 ? g_strdup_printf("%jd-", (intmax_t)offset) : NULL;
    SET_OPTION(RANGE, range);
    transfer->progress = progress_start(transfer->request->label, offset / MEBIBYTE, 0);
    CURLcode code = perform_once(transfer);
    long status = transfer->response->status;
    transfer->response->is_resumed = offset > 0 && (status == 206 || status == 416);
    return code;
}

static Status wait_before_retry(const HttpResponse *response, int failure_count) {
    TRY(http_check_retry_after(response));
    if (response->retry_after_seconds > 0) {
        log_info("HTTP %ld; trying again in %ld s", response->status,
                 response->retry_after_seconds);
    }
    g_usleep(MAX((gulong)INITIAL_BACKOFF_US << failure_count >> 1,
                 (gulong)response->retry_after_seconds * G_USEC_PER_SEC));
    return STATUS_OK;
}

// An attempt that extends the download does not count toward MAX_ATTEMPTS.
static Status perform_with_retries(Transfer *transfer) {
    off_t max_size = get_received_size(transfer);
    CURLcode code = CURLE_OK;
    for (int failure_count = 0;;) {
        code = request_remaining_bytes(transfer);
        bool has_progressed = get_received_size(transfer) > max_size;
        max_size = MAX(max_size, get_received_size(transfer));
        failure_count = has_progressed ? 0 : failure_count + 1;
        bool is_retryable = is_transient_error(code, transfer->response->status) ||
                            (has_progressed && code == CURLE_OPERATION_TIMEDOUT);
        if (!is_retryable || failure_count == MAX_ATTEMPTS) {
            break;
        }
        TRY(wait_before_retry(transfer->response, failure_count));
    }
    FILE *body = transfer->request->body;
    if (body && transfer->response->status == 200 && code == CURLE_OK &&
        ftruncate(fileno(body), ftello(body)) != 0) {
        transfer->write_errno = errno;
    }
    if (transfer->write_errno) {
        return error_failed("cannot write: %s", g_strerror(transfer->write_errno));
    }
    if (code != CURLE_OK) {
        return report_transfer_error(transfer, code);
    }
    progress_finish(&transfer->progress);
    return STATUS_OK;
}

// Sets *origin to scheme://host:port.
static Status parse_origin(char **origin, const char *url) {
    g_autofree char *scheme = NULL;
    g_autofree char *host = NULL;
    int port = -1;
    if (!g_uri_split_network(url, G_URI_FLAGS_ENCODED | G_URI_FLAGS_SCHEME_NORMALIZE, &scheme,
                             &host, &port, NULL) ||
        !(g_str_equal(scheme, "http") || g_str_equal(scheme, "https"))) {
        return error_failed("'%s' is not an http:// or https:// URL", url);
    }
    *origin = g_strdup_printf("%s://%s:%d", scheme, host, port);
    return STATUS_OK;
}

static Status follow_redirects(Transfer *transfer, const char *initial_origin) {
    const HttpRequest *request = transfer->request;
    g_autofree char *url = g_strdup(request->url);
    for (int redirect_count = 0; redirect_count <= MAX_REDIRECTS; redirect_count++) {
        g_autofree char *origin = NULL;
        TRY(parse_origin(&origin, url));
        if (g_str_has_prefix(initial_origin, "https:") && !g_str_has_prefix(origin, "https:")) {
            return error_failed("rejected a redirect from HTTPS to %s", origin);
        }
        bool sends_token = request->token && g_str_equal(origin, initial_origin);
        SET_OPTION(HTTPAUTH, sends_token ? CURLAUTH_BEARER : CURLAUTH_BASIC);
        SET_OPTION(XOAUTH2_BEARER, sends_token ? request->token : NULL);
        SET_OPTION(URL, url);
        TRY(perform_with_retries(transfer));
        const char *redirect_url = NULL;
        (curl.easy_getinfo)(transfer->handle, CURLINFO_REDIRECT_URL, &redirect_url);
        if (!redirect_url ||
            (request->final_header && http_get_header(transfer->response, request->final_header))) {
            return STATUS_OK;
        }
        g_set_str(&url, redirect_url);
    }
    return error_failed("more than %d redirects", MAX_REDIRECTS);
}

// On success the caller releases transfer->handle with easy_cleanup.
static Status start_transfer(Transfer *transfer, char **origin) {
    static GOnce load_once = G_ONCE_INIT;
    const HttpRequest *request = transfer->request;
    http_response_clear(transfer->response);
    TRY(parse_origin(origin, request->url));
    if (request->token && strpbrk(request->token, "\r\n")) {
        return error_input("the access token contains a line break");
    }
    const char *load_error = g_once(&load_once, load_curl, NULL);
    if (load_error) {
        return error_failed("network access requires libcurl: %s", load_error);
    }
    transfer->handle = curl.easy_init();
    if (!transfer->handle) {
        return error_failed("libcurl could not start a request");
    }
    transfer->response->headers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    set_options(transfer);
    return STATUS_OK;
}

Status http_send_request(HttpResponse *response, const HttpRequest *request) {
    g_autofree char *initial_origin = NULL;
    Transfer transfer = {.request = request, .response = response};
    TRY(start_transfer(&transfer, &initial_origin));
    Status status = follow_redirects(&transfer, initial_origin);
    curl.easy_cleanup(transfer.handle);
    return status;
}

static Status perform_post(Transfer *transfer, const char *json) {
    const HttpRequest *request = transfer->request;
    HttpResponse *response = transfer->response;
    struct curl_slist disable_expect = {"Expect:", NULL};
    struct curl_slist headers = {"Content-Type: application/json", &disable_expect};
    response->text = g_string_new(NULL);
    SET_OPTION(URL, request->url);
    SET_OPTION(NOBODY, 0L);
    SET_OPTION(POSTFIELDS, json);
    SET_OPTION(HTTPHEADER, &headers);
    SET_OPTION(HTTPAUTH, CURLAUTH_BEARER);
    SET_OPTION(XOAUTH2_BEARER, request->token);
    SET_OPTION(NOPROXY, http_is_loopback(request->url) ? "*" : NULL);
    SET_OPTION(TIMEOUT, request->idle_timeout_seconds);
    SET_OPTION(WRITEFUNCTION, receive_text);
    CURLcode code = perform_once(transfer);
    response->is_retryable =
        is_transient_error(code, response->status) || code == CURLE_OPERATION_TIMEDOUT;
    if (response->text->len > MAX_RESPONSE_BYTES) {
        return error_failed("the response exceeds the size limit of %d MiB",
                            MAX_RESPONSE_BYTES / MEBIBYTE);
    }
    return code == CURLE_OK ? STATUS_OK : report_transfer_error(transfer, code);
}

Status http_post_json(HttpResponse *response, const HttpRequest *request, const char *json) {
    g_autofree char *origin = NULL;
    Transfer transfer = {.request = request, .response = response};
    TRY(start_transfer(&transfer, &origin));
    Status status = perform_post(&transfer, json);
    curl.easy_cleanup(transfer.handle);
    return status;
}

bool http_is_loopback(const char *url) {
    g_autofree char *host = NULL;
    return g_uri_split_network(url, G_URI_FLAGS_ENCODED, NULL, &host, NULL, NULL) &&
           g_regex_match_simple("^(localhost|127(\\.\\d+){3}|::1)\\z", host,
                                G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

void http_response_clear(HttpResponse *response) {
    g_clear_pointer(&response->headers, g_hash_table_unref);
    if (response->text) {
        g_string_free(response->text, TRUE);
    }
    *response = (HttpResponse){0};
}

Status http_check_retry_after(const HttpResponse *response) {
    return response->retry_after_seconds <= MAX_RETRY_AFTER_SECONDS
               ? STATUS_OK
               : error_failed("HTTP %ld: the server requests a wait of %ld minutes",
                              response->status, response->retry_after_seconds / 60);
}

const char *http_get_header(const HttpResponse *response, const char *name) {
    return g_hash_table_lookup(response->headers, name);
}
