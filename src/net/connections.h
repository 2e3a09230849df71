/* The server's connections and every limit on them: number, time, size of a request, and unread replies. evhttp has
 * none of these but sizes, and does not show a connection until its first request is complete. */
#pragma once

#include "net/http_server.h"

#include <netinet/in.h>
#include <sys/queue.h>

struct bufferevent;
struct evhttp_request;
struct connections;
struct web_config;

enum connection_state {
    CONNECTION_READING, /* a TLS handshake or a request */
    CONNECTION_HOLDING, /* a whole request, not yet answered */
    CONNECTION_WRITING,
    CONNECTION_IDLE,
};

/* Valid until the loop runs again or any reply is sent; keep a ticket, never the pointer. */
struct connection {
    struct evhttp_request *request; /* while holding */
    uint64_t ticket;                /* while holding: what the request waits for, or 0 */
    struct in6_addr peer;
    struct bufferevent *stream;
    struct web_config *tls; /* what the handshake went by, or NULL */

    /* The rest belongs to connections.c. */
    TAILQ_ENTRY(connection) link;
    struct connections *all;
    struct evhttp_connection *http;
    struct event *deadline;
    struct http_body *body; /* while writing */
    enum connection_state state;
    int64_t since;
    unsigned pieces_read;
};

struct connections_options {
    int64_t read_timeout;
    int64_t write_timeout;
    /* Calls connection_reply, now or later. */
    void (*on_request)(struct connection *connection, void *context);
    void *context;
};

/* Takes over the listening sockets, at most LISTEN_LIMIT. */
struct connections *connections_new(struct event_base *loop, const int *sockets, size_t count,
                                    const struct connections_options *options);
void connections_free(struct connections *all);

/* A connection that holds a request with this ticket, or NULL. */
struct connection *connections_find_ticket(const struct connections *all, uint64_t ticket);

/* New connections speak TLS as `config` says. The old ones were let in by other certificates, so those that are idle
 * close now, and the rest after a reply. */
void connections_use_tls(struct connections *all, struct web_config *config);

/* Sends the held request's output headers and, except for HEAD, `bytes`, which are part of `body`. */
void connection_reply(struct connection *connection, int status, struct http_body *body, const struct buffer *bytes);
