/* The tls_server_config section of the web-config file, and the server's TLS streams. */
#pragma once

#include "net/web_config.h"

struct bufferevent;
struct event_base;

/* Sets the TLS members of `config` from `section` (or NULL) of the file at `path`. Where that asks for no TLS, OpenSSL
 * is left uninitialised. On failure appends the cause and the fix to `error`. */
bool tls_server_configure(struct web_config *config, const json_t *section, const char *path,
                          struct web_sources *sources, struct buffer *error);

/* A stream that will accept a handshake. The caller keeps `config` for as long as the stream can read. */
struct bufferevent *tls_server_stream(const struct web_config *config, struct event_base *loop);
/* Whether the client of a stream made from `config` showed a certificate, and it was verified. */
bool tls_server_knows_client(const struct web_config *config, struct bufferevent *stream);
/* Tells the client that the stream ends on purpose, if that needs no waiting. */
void tls_server_say_goodbye(struct bufferevent *stream);
