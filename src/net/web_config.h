/* The Prometheus web-config file. Loading may run on any thread; after that a config has one thread at a time. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"

#include <stdbool.h>

struct ssl_ctx_st;

/* Immutable but for `references`. */
struct web_config {
    size_t references;
    json_t *users;         /* name to bcrypt hash; may be empty */
    json_t *headers;       /* name to value, for every reply */
    int64_t rate_interval; /* one request for each; 0 for no limit */
    int64_t rate_burst;
    struct ssl_ctx_st *tls; /* or NULL; its handshakes use this struct */
    bool verifies_clients;  /* so a certificate that a client showed is proof of who it is */
    json_t *allowed_names;  /* one of which a client's certificate must have, or NULL */
};

/* The files that a load read or tried to, and what state they were in just before. */
struct web_sources {
    struct buffer paths; /* each ends with a NUL */
    struct buffer stamps;
};

void web_sources_add(struct web_sources *sources, const char *path);
void web_sources_done(struct web_sources *sources);

/* On failure these return NULL and append the cause and the fix to `error`. Relative paths in `root` start at the
 * folder of `path`. */
struct web_config *web_config_load(const char *path, struct web_sources *sources, struct buffer *error);
struct web_config *web_config_parse(const json_t *root, const char *path, struct web_sources *sources,
                                    struct buffer *error);

struct web_config *web_config_ref(struct web_config *config);
void web_config_unref(struct web_config *config);

/* For the readers of sections. The value under `key`, or NULL if that is absent, null or "". */
json_t *web_config_value(const json_t *section, const char *key);
/* Whether what is under `key`, if anything, is true or false. */
bool web_config_check_switch(const json_t *section, const char *key, struct buffer *error);
