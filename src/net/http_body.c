#include "net/http_body.h"

#include <event2/buffer.h>
#include <libdeflate.h>
#include <string.h>

enum {
    GZIP_FROM = 1024, /* less fits one packet anyway */
    GZIP_LEVEL = 1,   /* metrics repeat themselves so much that more effort gains little */
};

struct http_body *http_body_new(struct buffer *bytes)
{
    struct http_body *body = allocate(1, sizeof(*body));
    body->references = 1;
    body->plain = *bytes;
    *bytes = (struct buffer){0};
    return body;
}

struct http_body *http_body_ref(struct http_body *body)
{
    body->references++;
    return body;
}

void http_body_unref(struct http_body *body)
{
    if (!body || --body->references > 0)
        return;
    buffer_done(&body->plain);
    buffer_done(&body->gzip);
    free(body);
}

static bool accepts_gzip(const char *header)
{
    bool anything = false;
    while (*(header += strspn(header, ", \t"))) {
        size_t name = strcspn(header, ",; \t");
        size_t item = strcspn(header, ",");
        const char *weight = memchr(header, '=', item);
        bool wanted = !weight || strtod(weight + 1, NULL) > 0;
        if (name == 4 && strncasecmp(header, "gzip", name) == 0)
            return wanted;
        if (name == 1 && *header == '*')
            anything = wanted;
        header += item;
    }
    return anything;
}

static void compress(struct http_body *body)
{
    body->compressed = true;
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
    if (!compressor)
        return;
    AUTO_BUFFER struct buffer scratch = {0};
    size_t room = body->plain.length;
    char *packed = buffer_reserve(&scratch, room);
    buffer_append(&body->gzip, packed, libdeflate_gzip_compress(compressor, body->plain.data, room, packed, room));
    libdeflate_free_compressor(compressor);
}

const struct buffer *http_body_encode(struct http_body *body, const char *accept_encoding)
{
    if (body->plain.length < GZIP_FROM || !accept_encoding || !accepts_gzip(accept_encoding))
        return &body->plain;
    if (!body->compressed)
        compress(body);
    return body->gzip.length ? &body->gzip : &body->plain;
}

static void release(const void *data, size_t length, void *body)
{
    (void)data, (void)length;
    http_body_unref(body);
}

void http_body_attach(struct http_body *body, const struct buffer *bytes, struct evbuffer *out)
{
    if (bytes->length && evbuffer_add_reference(out, bytes->data, bytes->length, release, body) == 0)
        http_body_ref(body);
}
