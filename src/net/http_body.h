/* The server's side of a reply body; http_server.h has the part for handlers. */
#pragma once

#include "net/http_server.h"

struct evbuffer;

struct http_body {
    size_t references;
    size_t senders; /* connections that have not finished writing it */
    struct buffer plain;
    struct buffer gzip;
    bool compressed; /* `gzip` stays empty where compressing gains nothing */
};

struct http_body *http_body_ref(struct http_body *body);

/* `body->gzip` if the Accept-Encoding header (or NULL) allows that and it is worth it, else `body->plain`. */
const struct buffer *http_body_encode(struct http_body *body, const char *accept_encoding);

/* Appends `bytes`, which http_body_encode returned, without a copy; `out` holds a reference until they are sent. */
void http_body_attach(struct http_body *body, const struct buffer *bytes, struct evbuffer *out);
