/* What top knows of one node, and ways through its document, which is that of /api/v1/node. */
#pragma once

#include "base/buffer.h"
#include "cli/top/trace.h"

#include <stdbool.h>

enum {
    DEVICE_KEY_SIZE = 96,
    NODE_DEVICE_LIMIT = 512, /* GPUs and MIG instances */
    NODE_WORKLOAD_LIMIT = 8192,
};

/* A request that is repeated, and its last outcome. */
struct inquiry {
    struct http_call *call; /* NULL unless one is under way */
    int64_t asked_at;
    struct buffer error;
};

struct node {
    struct feed *feed;
    const char *agent; /* NULL if we read the driver ourselves */
    char name[256];    /* its hostname, once that is known */

    json_t *document;   /* NULL unless it is fresh; `state.error` then says why */
    double time;        /* of the last document, on the node's clock */
    double behind;      /* by how much that clock is behind ours */
    int64_t changed_at; /* when `time` last moved */
    bool awaited;       /* its first request has not ended yet */
    bool simulated;
    json_t *events; /* the answer from /api/v1/events, or NULL */
    struct inquiry state, past, happenings;

    struct live_trace {
        char key[DEVICE_KEY_SIZE];
        struct trace trace;
        double margin, slowdown; /* degrees */
    } * traces;
    size_t trace_count;
};

/* A GPU or a MIG instance, valid as long as the node's document. With no `gpu` it stands for the node. */
struct device {
    struct node *node;
    const json_t *gpu;
    const json_t *instance; /* or NULL */
};

/* One workload on one GPU. */
struct tenant {
    const json_t *workload, *tenancy;
};

/* Takes over `document`, and adds its readings to the traces. They stand for at most `longest_gap` seconds. */
void node_take(struct node *node, json_t *document, double longest_gap);
/* Drops the document. */
void node_fail(struct node *node, const char *reason);
/* Fills the traces from an answer of /api/v1/history. */
void node_take_past(struct node *node, const json_t *answer);
void node_done(struct node *node);

/* The devices in a node's document or in a history, each GPU before its instances. The caller frees the array. */
struct device *list_devices(struct node *node, const json_t *document, size_t *count);
/* Those who hold or use the device now. The caller frees the array. */
struct tenant *list_tenants(struct device device, size_t *count);

/* The same for a device in every document of its node. Returns `out`. */
const char *device_key(struct device device, char out[DEVICE_KEY_SIZE]);
const json_t *device_readings(struct device device);
/* NAN if it is missing. */
double device_reading(struct device device, const char *name);
const char *device_why_missing(struct device device, const char *name);
/* The temperature at which the card slows down, or NAN if it does not tell. */
double device_slowdown(struct device device);
/* NULL if there is none. */
struct trace *device_trace(struct device device);
