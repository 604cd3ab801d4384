// A mock HTTP server on loopback. It runs on its own thread and serves one request per connection.
#pragma once

#include <glib.h>

// Returns a newly allocated response to `request`, without the leading "HTTP/1.1 ". Calls are
// serialized.
typedef char *(*RequestHandler)(const char *request);

typedef struct {
    int socket;
    char *url; // http://127.0.0.1:PORT
    RequestHandler handler;
    GThread *thread;
    GString *requests; // all requests received, concatenated
    // If positive, responses are deferred until this many connections are pending.
    int min_pending_count;
} Server;

// Binds a loopback port and returns the socket, which refuses connections until listen is called.
int server_bind(char **url);
void server_start(Server *server, RequestHandler handler);
void server_stop(Server *server);
