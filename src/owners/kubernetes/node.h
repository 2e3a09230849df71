/* The state of the Kubernetes source, shared by its files. */
#pragma once

#include "owners/kubernetes/kubelet.h"
#include "owners/kubernetes/log_links.h"
#include "owners/kubernetes/pods.h"
#include "owners/kubernetes/slices.h"

struct kube_node {
    const struct source_context *context;
    struct kubelet kubelet;
    struct log_links links;
    struct pods pods;
    struct slices slices;
    uint64_t followed;       /* the kubelet's answer that `pods` follows */
    struct buffer no_api;    /* why there is no API to ask */
    char own_pod[NAME_SIZE]; /* or "" */
    char own_namespace[OWNER_SIZE];
    uint64_t unresolved;
    bool told_of_unnamed;
};

/* Fills a zeroed identity with all that is known of the pod. `uid` is NULL unless a process has shown it. Returns the
 * pod's record, or NULL if the kubelet does not list it. */
struct pod *kube_node_describe(struct kube_node *node, const char *namespace, const char *name, const char *uid,
                               struct identity *out);

/* Turns the kubelet's grants into holdings, and counts those that it cannot place. */
void kube_node_add_holdings(struct kube_node *node, struct holdings *out);
