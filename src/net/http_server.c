#include "net/http_server.h"

#include "net/address.h"
#include "net/connections.h"
#include "net/http_body.h"
#include "net/systemd.h"

#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

struct http_server {
    struct event_base *loop;
    struct connections *connections;
    http_handler *handler;
    void *context;
    struct buffer url;
};

struct http_request {
    struct http_server *server;
    struct connection *connection; /* NULL once answered */
    struct evhttp_request *message;
    struct evkeyvalq parameters;
    bool parameters_parsed;
    bool trusted;
};

const char *http_request_path(const struct http_request *request)
{
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request->message));
    return path && *path ? path : "/";
}

const char *http_request_header(const struct http_request *request, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(request->message), name);
}

/* evhttp_parse_query_str gives up on the whole query for one parameter without "=". */
static void parse_parameters(struct http_request *request)
{
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request->message));
    AUTO_FREE char *copy = copy_string(query ? query : "");
    for (char *rest = copy, *value; (value = strsep(&rest, "&"));) {
        AUTO_FREE char *name = evhttp_uridecode(strsep(&value, "="), 1, NULL);
        AUTO_FREE char *text = evhttp_uridecode(value ? value : "", 1, NULL);
        if (name && text)
            evhttp_add_header(&request->parameters, name, text);
    }
    request->parameters_parsed = true;
}

const char *http_request_parameter(struct http_request *request, const char *name)
{
    if (!request->parameters_parsed)
        parse_parameters(request);
    return evhttp_find_header(&request->parameters, name);
}

bool http_request_trusted(const struct http_request *request)
{
    return request->trusted;
}

void http_add_header(struct http_request *request, const char *name, const char *value)
{
    evhttp_add_header(evhttp_request_get_output_headers(request->message), name, value);
}

static void set_header(struct http_request *request, const char *name, const char *value)
{
    evhttp_remove_header(evhttp_request_get_output_headers(request->message), name);
    http_add_header(request, name, value);
}

void http_reply(struct http_request *request, int status, const char *content_type, struct http_body *body)
{
    const struct buffer *bytes = http_body_encode(body, http_request_header(request, "Accept-Encoding"));
    char length[24];
    snprintf(length, sizeof(length), "%zu", bytes->length);
    set_header(request, "Content-Type", content_type);
    set_header(request, "Content-Length", length);
    set_header(request, "X-Content-Type-Options", "nosniff");
    http_add_header(request, "Vary", "Accept-Encoding");
    if (bytes == &body->gzip)
        http_add_header(request, "Content-Encoding", "gzip");
    connection_reply(request->connection, status, body, bytes);
    request->connection = NULL;
}

void http_reply_text(struct http_request *request, int status, const char *text)
{
    struct buffer bytes = {0};
    buffer_add(&bytes, text);
    struct http_body *body = http_body_new(&bytes);
    http_reply(request, status, "text/plain; charset=utf-8", body);
    http_body_unref(body);
}

static void on_request(struct connection *connection, void *argument)
{
    struct http_server *server = argument;
    struct http_request request = {.server = server, .connection = connection, .message = connection->request};
    if (!(evhttp_request_get_command(request.message) & (EVHTTP_REQ_GET | EVHTTP_REQ_HEAD))) {
        http_add_header(&request, "Allow", "GET, HEAD");
        http_add_header(&request, "Connection", "close");
        http_reply_text(&request, 405, "Only GET and HEAD are served.\n");
        return;
    }
    request.trusted = address_is_loopback(&connection->peer);
    TAILQ_INIT(&request.parameters);
    server->handler(&request, server->context);
    if (request.connection)
        http_reply_text(&request, 500, "The route gave no reply.\n");
    evhttp_clear_headers(&request.parameters);
}

static struct bufferevent *new_stream(void *argument)
{
    struct http_server *server = argument;
    return bufferevent_socket_new(server->loop, -1, 0);
}

bool web_config_check(const char *path, struct buffer *error)
{
    buffer_printf(error, "cannot use %s: this build does not read web-config files", path);
    return false;
}

struct http_server *http_server_new(struct event_base *loop, const struct http_server_options *options,
                                    struct buffer *error)
{
    if (options->web_config_file && *options->web_config_file && !web_config_check(options->web_config_file, error))
        return NULL;
    int sockets[LISTEN_LIMIT];
    size_t count = options->systemd_socket ? systemd_sockets(sockets, LISTEN_LIMIT, error)
                                           : address_listen(options->address, sockets, error);
    if (count == 0)
        return NULL;
    signal(SIGPIPE, SIG_IGN);
    struct http_server *server = allocate(1, sizeof(*server));
    *server = (struct http_server){.loop = loop, .handler = options->handler, .context = options->context};
    address_add_url(&server->url, "http", sockets[0]);
    struct connections_options limits = {options->read_timeout, options->write_timeout, new_stream, on_request, server};
    server->connections = connections_new(loop, sockets, count, &limits);
    return server;
}

void http_server_free(struct http_server *server)
{
    if (!server)
        return;
    connections_free(server->connections);
    buffer_done(&server->url);
    free(server);
}

const char *http_server_url(const struct http_server *server)
{
    return buffer_text(&server->url);
}
