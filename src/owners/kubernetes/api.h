/* Reads objects from the Kubernetes API with a pod's service account, one request at a time. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"

#include <stdbool.h>

struct event_base;
struct kube_api;

enum {
    KUBE_API_BODY_LIMIT = 1 << 20, /* as a tree, a document takes ten times its size */
};

enum kube_api_view {
    KUBE_API_WHOLE,
    KUBE_API_METADATA, /* the server leaves out all else */
};

enum {
    KUBE_API_NOT_FOUND = 404,
};

/* Gets a borrowed document; or NULL, the HTTP status (0 if there was none) and a sentence. It may call kube_api_get. */
typedef void kube_api_callback(const json_t *document, int status, const char *problem, void *context);

/* Whether the variables are set by which a pod finds the API. */
bool kube_api_in_pod(void);

/* `account` is the folder with the token and ca.crt, and must outlive the result. Returns NULL, with the reason,
 * outside a pod or where no token is mounted. */
struct kube_api *kube_api_new(struct event_base *loop, const char *account, struct buffer *error);
void kube_api_free(struct kube_api *api);

bool kube_api_busy(const struct kube_api *api);
/* Must not be busy. Calls back once, from the loop. */
void kube_api_get(struct kube_api *api, const char *path, enum kube_api_view view, kube_api_callback *callback,
                  void *context);
/* As kube_api_get, for an object of the core group such as "pods". */
void kube_api_get_object(struct kube_api *api, const char *resource, const char *namespace, const char *name,
                         enum kube_api_view view, kube_api_callback *callback, void *context);
