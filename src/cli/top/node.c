#include "cli/top/node.h"

#include "base/clock.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>

#define SKEW_IGNORED 3.0 /* seconds; less than this is the age of the sample, and not a wrong clock */

struct device *list_devices(struct node *node, const json_t *document, size_t *count)
{
    struct device *devices = NULL;
    size_t i, j;
    const json_t *gpu, *instance;
    *count = 0;
    json_array_foreach (json_object_get(document, "gpus"), i, gpu) {
        *APPEND(devices, *count) = (struct device){node, gpu};
        json_array_foreach (json_object_get(gpu, "instances"), j, instance) {
            *APPEND(devices, *count) = (struct device){node, gpu, instance};
        }
    }
    return devices;
}

static bool is_on(struct device device, const json_t *tenancy)
{
    if (!json_is_true(json_object_get(tenancy, "present")) ||
        !equal(json_text_at(tenancy, "uuid"), json_text_at(device.gpu, "uuid")))
        return false;
    const json_t *ids = json_object_get(tenancy, "mig");
    for (size_t i = 0; device.instance && i < json_array_size(ids); i++) {
        if (json_equal(json_array_get(ids, i), json_object_get(device.instance, "mig")))
            return true;
    }
    return !device.instance;
}

struct tenant *list_tenants(struct device device, size_t *count)
{
    struct tenant *tenants = NULL;
    size_t i, j;
    const json_t *workload, *tenancy;
    *count = 0;
    json_array_foreach (json_object_get(device.node->document, "workloads"), i, workload) {
        json_array_foreach (json_object_get(workload, "gpus"), j, tenancy) {
            if (is_on(device, tenancy) && !equal(json_text_at(workload, "kind"), "none"))
                *APPEND(tenants, *count) = (struct tenant){workload, tenancy};
        }
    }
    return tenants;
}

const char *device_key(struct device device, char out[DEVICE_KEY_SIZE])
{
    /* A GPU that has never answered has no UUID yet. */
    const char *uuid = json_text_at(device.gpu, "uuid");
    snprintf(out, DEVICE_KEY_SIZE, "%.80s/%g", *uuid ? uuid : json_text_at(device.gpu, "pci_bus_id"),
             json_number_at(device.instance, "mig", -1));
    return out;
}

const json_t *device_readings(struct device device)
{
    return json_object_get(device.instance ?: device.gpu, "readings");
}

double device_reading(struct device device, const char *name)
{
    return json_number_at(device_readings(device), name, NAN);
}

const char *device_why_missing(struct device device, const char *name)
{
    const char *reason = json_text_at(json_object_get(device.instance ?: device.gpu, "missing"), name);
    return *reason ? reason : "the agent does not give it";
}

static struct live_trace *find_live(struct device device)
{
    char key[DEVICE_KEY_SIZE];
    device_key(device, key);
    for (size_t i = 0; i < device.node->trace_count; i++) {
        if (equal(device.node->traces[i].key, key))
            return &device.node->traces[i];
    }
    return NULL;
}

struct trace *device_trace(struct device device)
{
    struct live_trace *live = find_live(device);
    return live ? &live->trace : NULL;
}

double device_slowdown(struct device device)
{
    const struct live_trace *live = find_live(device);
    return json_number_at(device_readings(device), "slowdown_temperature_celsius", live ? live->slowdown : NAN);
}

/* Newer cards give only the degrees that are left. That is read less often than the temperature, so the two are added
 * only when it has just changed. */
static void follow_margin(struct live_trace *live, struct device device)
{
    double margin = json_number_at(device.gpu, "temperature_margin_celsius", NAN);
    if (margin != live->margin || isnan(live->slowdown))
        live->slowdown = device_reading(device, "temperature_celsius") + margin;
    live->margin = margin;
}

static void free_traces(struct node *node)
{
    for (size_t i = 0; i < node->trace_count; i++)
        trace_done(&node->traces[i].trace);
    free(node->traces);
}

/* Devices that are gone lose their traces, so that there are never more than a document may have. */
static void record(struct node *node, const struct device *devices, size_t count, double now, double longest_gap)
{
    struct live_trace *traces = allocate(count + 1, sizeof(*traces));
    for (size_t i = 0; i < count; i++) {
        struct live_trace *before = find_live(devices[i]);
        traces[i] = before ? *before : (struct live_trace){.slowdown = NAN};
        if (before)
            before->trace = (struct trace){0};
        follow_margin(&traces[i], devices[i]);
        device_key(devices[i], traces[i].key);
        trace_record(&traces[i].trace, now, longest_gap, device_readings(devices[i]));
    }
    free_traces(node);
    node->traces = traces;
    node->trace_count = count;
}

void node_take(struct node *node, json_t *document, double longest_gap)
{
    size_t count;
    AUTO_FREE struct device *devices = list_devices(node, document, &count);
    json_decref(node->document);
    node->document = document;
    if (count > NODE_DEVICE_LIMIT || json_array_size(json_object_get(document, "workloads")) > NODE_WORKLOAD_LIMIT) {
        node_fail(node, "it lists more devices or workloads than top can show");
        return;
    }
    double now = to_seconds(wall_now()), time = json_number_at(document, "time", 0);
    if (time == node->time && node->changed_at)
        return;
    node->time = time;
    node->behind = fabs(now - time) < SKEW_IGNORED ? 0 : now - time;
    node->changed_at = monotonic_now();
    node->simulated = json_is_true(json_object_get(document, "simulated"));
    if (*json_text_at(document, "hostname"))
        COPY_TEXT(node->name, json_text_at(document, "hostname"));
    record(node, devices, count, now, longest_gap);
}

void node_fail(struct node *node, const char *reason)
{
    json_decref(node->document);
    node->document = NULL;
    buffer_done(&node->state.error);
    buffer_add(&node->state.error, reason);
}

void node_take_past(struct node *node, const json_t *answer)
{
    size_t count;
    AUTO_FREE struct device *devices = list_devices(node, answer, &count);
    struct trace past = {0};
    for (size_t i = 0; i < count && i < NODE_DEVICE_LIMIT; i++) {
        struct trace *trace = device_trace(devices[i]);
        if (trace) {
            trace_load(&past, answer, device_readings(devices[i]), node->behind);
            trace_complete(trace, &past);
        }
    }
    trace_done(&past);
}

void node_done(struct node *node)
{
    json_decref(node->document);
    json_decref(node->events);
    buffer_done(&node->state.error);
    buffer_done(&node->past.error);
    buffer_done(&node->happenings.error);
    free_traces(node);
}
