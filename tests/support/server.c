#include "tests/support/server.h"

#include "tests/support/support.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_request_complete(const GString *request) {
    const char *body = strstr(request->str, "\r\n\r\n");
    const char *length = strstr(request->str, "Content-Length: ");
    return body && strlen(body + 4) >= (length ? strtoul(strchr(length, ' '), NULL, 10) : 0);
}

static void handle_connection(Server *server, int client) {
    g_autoptr(GString) request = g_string_new(NULL);
    while (!is_request_complete(request)) {
        char buffer[4096];
        ssize_t size = read(client, buffer, sizeof buffer);
        if (size <= 0) {
            return;
        }
        g_string_append_len(request, buffer, size);
    }
    g_string_append(server->requests, request->str);
    g_autofree char *text = server->handler(request->str);
    g_autoptr(GString) response = g_string_prepend(g_string_new(text), "HTTP/1.1 ");
    g_string_replace(response, "\r\n\r\n", "\r\nConnection: close\r\n\r\n", 1);
    send(client, response->str, response->len, MSG_NOSIGNAL);
}

static void *run_server(void *context) {
    Server *server = context;
    int clients[16];
    for (int client_count = 0;
         (clients[client_count] = accept4(server->socket, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        if (++client_count < server->min_pending_count) {
            continue;
        }
        for (server->min_pending_count = 0; client_count > 0; close(clients[client_count])) {
            handle_connection(server, clients[--client_count]);
        }
    }
    return NULL;
}

int server_bind(char **url) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    g_assert(descriptor >= 0);
    assert_int_equal(bind(descriptor, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(descriptor, (struct sockaddr *)&address, &size), 0);
    *url = g_strdup_printf("http://127.0.0.1:%d", ntohs(address.sin_port));
    return descriptor;
}

void server_start(Server *server, RequestHandler handler) {
    *server = (Server){.handler = handler, .requests = g_string_new("")};
    server->socket = server_bind(&server->url);
    assert_int_equal(listen(server->socket, 64), 0);
    server->thread = g_thread_new("server", run_server, server);
}

void server_stop(Server *server) {
    shutdown(server->socket, SHUT_RDWR);
    g_thread_join(server->thread);
    close(server->socket);
    g_free(server->url);
    g_string_free(server->requests, TRUE);
}
