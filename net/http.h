// HTTP and HTTPS requests through libcurl, which is loaded on first use. Honors the usual proxy
// variables, REQUESTS_CA_BUNDLE, CURL_CA_BUNDLE, SSL_CERT_FILE and SSL_CERT_DIR.
#pragma once

#include "base/error.h"

#include <stdio.h>

typedef struct {
    const char *url;
    const char *token; // may be NULL; sent only to the origin of `url`
    // NULL for a HEAD request. Receives the resource, which is resumed from the stream's position.
    FILE *body;
    const char *label;         // progress label of the download
    const char *final_header;  // may be NULL; a redirect that has this header is not followed
    long idle_timeout_seconds; // maximum time without data from the server
} HttpRequest;

typedef struct {
    long status;
    GHashTable *headers;      // keyed by lowercase name
    bool is_resumed;          // `body` was continued, not rewritten: the status is 206 or 416
    long retry_after_seconds; // from Retry-After, or 0
    // Only http_post_json sets these:
    GString *text;     // the body, for any status
    bool is_retryable; // the server is busy or the transfer was interrupted
} HttpResponse;

// Follows redirects and retries transient errors, honoring Retry-After. Returns STATUS_OK for any
// HTTP status.
Status http_send_request(HttpResponse *response, const HttpRequest *request);

// Posts `json` once, without following redirects. Uses only the url, token and idle_timeout_seconds
// of `request`. Loopback addresses bypass any proxy.
Status http_post_json(HttpResponse *response, const HttpRequest *request, const char *json);

// Fails if the response's Retry-After exceeds 15 minutes.
Status http_check_retry_after(const HttpResponse *response);

// Returns true if the host of `url` is a loopback address.
bool http_is_loopback(const char *url);

void http_response_clear(HttpResponse *response);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HttpResponse, http_response_clear)

// Returns NULL if the header is absent. `name` must be lowercase.
const char *http_get_header(const HttpResponse *response, const char *name);
