/* A row for each workload on each GPU, and a row for each of their processes. */
#include "base/text.h"
#include "cli/top/lists.h"

#include <math.h>

enum {
    PIDS_SHOWN = 2
};

static const struct grid_column workload_columns[] = {
    NODE_COLUMN,
    {"GPU", SHAPE_TEXT, 4, 12},
    {"KIND", SHAPE_TEXT, 9, 9, 7},
    {"OWNER", SHAPE_TEXT, 10, 32, 1},
    {"WORKLOAD", SHAPE_TEXT, 16, 56},
    {"GROUP", SHAPE_TEXT, 12, 32, 9, true},
    {"ROLE", SHAPE_TEXT, 10, 10, 4},
    {"STATE", SHAPE_RANKED, 9, 9, 2},
    {"SHARE", SHAPE_AMOUNT, 4, 0, 10},
    {"UTIL", SHAPE_AMOUNT, 4},
    {"", SHAPE_BAR, 8, 16, 12, true},
    {"MEMORY", SHAPE_AMOUNT, 8},
    {"CPUS", SHAPE_AMOUNT, 4, 0, 6, true},
    {"RAM", SHAPE_AMOUNT, 8, 0, 13, true},
    {"TIME", SHAPE_AMOUNT, 6, 0, 5},
    {"IDLE", SHAPE_AMOUNT, 4, 0, 3},
    {"ENERGY", SHAPE_AMOUNT, 8, 0, 11, true},
    {"PIDS", SHAPE_TEXT, 10, 20, 8, true},
};

static const struct grid_column process_columns[] = {
    NODE_COLUMN,
    {"GPU", SHAPE_TEXT, 4, 12},
    {"PID", SHAPE_AMOUNT, 5},
    {"COMMAND", SHAPE_TEXT, 15, 32},
    {"TYPE", SHAPE_TEXT, 8, 16, 5},
    {"OWNER", SHAPE_TEXT, 10, 32, 1},
    {"WORKLOAD", SHAPE_TEXT, 14, 56, 2},
    {"CONTAINER", SHAPE_TEXT, 10, 32, 4, true},
    {"UTIL", SHAPE_AMOUNT, 4},
    {"", SHAPE_BAR, 8, 20, 3, true},
    {"MEMORY", SHAPE_AMOUNT, 8},
    {"", SHAPE_BAR, 8, 20, 6, true},
};

static double number_at(const json_t *object, const char *key)
{
    return json_number_at(object, key, NAN);
}

static void describe_pairs(struct buffer *out, const json_t *pairs)
{
    const char *key;
    const json_t *value;
    size_t count = 0;
    json_object_foreach ((json_t *)pairs, key, value) {
        buffer_printf(out, "%s%s=%s", count++ ? "  " : "", key, json_string_value(value) ?: "");
    }
}

/* A name must not be able to start a paragraph of its own. */
static void add_paragraph(struct buffer *out, struct buffer *text)
{
    add_printable(out, buffer_text(text));
    buffer_add(out, text->length ? "\n" : "");
    buffer_done(text);
}

static void describe(struct buffer *out, struct tenant tenant)
{
    const json_t *workload = tenant.workload, *tenancy = tenant.tenancy;
    const char *group = json_text_at(workload, "group"), *owner = json_text_at(workload, "owner");
    struct buffer text = {0};
    buffer_printf(&text, "%s %s%s%s%s%s", json_text_at(workload, "kind"), json_text_at(workload, "workload"),
                  *owner ? " of " : "", owner, *group ? ", in " : "", group);
    buffer_printf(&text, ". Metered since %s; peak memory %s.", say_time(number_at(workload, "run"), "%F %T").text,
                  say_bytes(number_at(tenancy, "memory_peak_bytes")).text);
    if (equal(json_text_at(workload, "kind"), "unknown"))
        buffer_add(&text, " The GPU is in use, but not by a process that the agent can see.");
    if (equal(json_text_at(tenancy, "role"), "trespasser"))
        buffer_add(&text, " It uses a GPU that was given to another.");
    if (json_is_true(json_object_get(tenancy, "estimated")))
        buffer_add(&text, " Its own utilisation is not known: the driver cannot tell it from its neighbours'.");
    if (isnan(number_at(tenancy, "memory_used_bytes")))
        buffer_add(&text, " The driver does not give its memory.");
    add_paragraph(out, &text);
    describe_pairs(&text, json_object_get(workload, "labels"));
    add_paragraph(out, &text);
    describe_pairs(&text, json_object_get(workload, "details"));
    add_paragraph(out, &text);
}

/* `mig` is one instance's id, a list of them, or null. */
static void start_row(struct grid *grid, struct device device, struct tenant tenant, const json_t *mig, double pid)
{
    const json_t *workload = tenant.workload;
    AUTO_FREE char *id = format_string("%s %s %s %.0f", json_text_at(workload, "kind"), json_text_at(workload, "owner"),
                                       json_text_at(workload, "workload"), pid);
    struct grid_row *row = grid_add_row(grid, device, id);
    describe(&row->about, tenant);
    buffer_printf(&row->words, " %s ", json_text_at(workload, "group"));
    describe_pairs(&row->words, json_object_get(workload, "labels"));
    buffer_add_char(&row->words, ' ');
    describe_pairs(&row->words, json_object_get(workload, "details"));
    AUTO_BUFFER struct buffer place = {0};
    buffer_add(&place, say_device((struct device){device.node, device.gpu}).text);
    for (size_t i = 0; i < (json_is_number(mig) ? 1 : json_array_size(mig)); i++)
        buffer_printf(&place, "%c%.0f", i ? ',' : '.', json_number_value(json_array_get(mig, i) ?: mig));
    add_node_cell(grid, device.node);
    grid_add(grid, STYLE_BOLD, NAN, "%s", place.data);
}

static void add_times(struct grid *grid, struct device device, struct tenant tenant)
{
    const json_t *seconds = json_object_get(tenant.tenancy, "gpu_seconds"), *part;
    const char *state;
    double all = 0, age = device.node->time - number_at(tenant.workload, "run");
    json_object_foreach ((json_t *)seconds, state, part) {
        all += equal(state, "unknown") ? 0 : json_number_value(part);
    }
    double idle = all > 0 ? number_at(seconds, "idle") / all : NAN;
    grid_add_amount(grid, INK_PLAIN, age, say_span(age));
    grid_add_amount(grid, idle >= 0.5 ? INK_WARNING : INK_PLAIN, idle, say_percent(idle));
}

static void add_cpus(struct grid *grid, const json_t *workload)
{
    double cores = number_at(workload, "cpu_cores"), limit = number_at(workload, "cpu_limit_cores");
    if (isnan(cores))
        grid_add(grid, INK_DIM, NAN, "-");
    else if (isnan(limit))
        grid_add(grid, INK_PLAIN, cores, "%.1f", cores);
    else
        grid_add(grid, cores >= 0.9 * limit ? INK_WARNING : INK_PLAIN, cores, "%.1f/%.3g", cores, limit);
}

static void add_pids(struct grid *grid, const json_t *processes)
{
    AUTO_BUFFER struct buffer text = {0};
    size_t count = json_array_size(processes), shown = count > PIDS_SHOWN ? 1 : count;
    for (size_t i = 0; i < shown; i++)
        buffer_printf(&text, "%s%.0f", i ? " " : "", number_at(json_array_get(processes, i), "pid"));
    if (shown < count)
        buffer_printf(&text, " +%zu", count - shown);
    grid_add(grid, INK_DIM, NAN, "%s", buffer_text(&text));
}

static void add_workload(struct grid *grid, struct device device, struct tenant tenant)
{
    const json_t *workload = tenant.workload, *tenancy = tenant.tenancy;
    start_row(grid, device, tenant, json_object_get(tenancy, "mig"), 0);
    add_text_cell(grid, INK_DIM, workload, "kind");
    add_text_cell(grid, INK_PLAIN, workload, "owner");
    add_text_cell(grid, INK_PLAIN, workload, *json_text_at(workload, "workload") ? "workload" : "kind");
    add_text_cell(grid, INK_DIM, workload, "group");
    add_text_cell(grid, ink_of_word(json_text_at(tenancy, "role")) ?: INK_DIM, tenancy, "role");
    add_word_cell(grid, json_text_at(tenancy, "state"));
    add_reading_cell(grid, INK_PLAIN, tenancy, "share_ratio");
    add_reading_cell(grid, INK_PLAIN, tenancy, "utilization_ratio");
    grid_add_bar(grid, equal(json_text_at(tenancy, "state"), "underused") ? INK_UTILIZATION : INK_SM,
                 number_at(tenancy, "utilization_ratio"), NAN);
    add_reading_cell(grid, INK_PLAIN, tenancy, "memory_used_bytes");
    add_cpus(grid, workload);
    add_reading_cell(grid, INK_PLAIN, workload, "host_memory_bytes");
    add_times(grid, device, tenant);
    add_reading_cell(grid, INK_PLAIN, tenancy, "energy_joules");
    add_pids(grid, json_object_get(tenancy, "processes"));
}

static void add_processes(struct grid *grid, struct device device, struct tenant tenant)
{
    const json_t *processes = json_object_get(tenant.tenancy, "processes");
    for (size_t i = 0; i < json_array_size(processes) && grid->row_count < GRID_ROW_LIMIT; i++) {
        const json_t *process = json_array_get(processes, i);
        double pid = number_at(process, "pid"), memory = number_at(process, "memory_used_bytes");
        start_row(grid, device, tenant, json_object_get(process, "mig"), pid);
        buffer_printf(&grid->rows[grid->row_count - 1].words, " %.0f", pid);
        add_reading_cell(grid, INK_PLAIN, process, "pid");
        add_text_cell(grid, INK_PLAIN, process, "command");
        add_text_cell(grid, INK_DIM, process, "type");
        add_text_cell(grid, INK_PLAIN, tenant.workload, "owner");
        add_text_cell(grid, INK_PLAIN, tenant.workload, "workload");
        add_text_cell(grid, INK_DIM, process, "container");
        add_reading_cell(grid, INK_PLAIN, process, "utilization_ratio");
        grid_add_bar(grid, INK_SM, number_at(process, "utilization_ratio"), NAN);
        add_reading_cell(grid, INK_PLAIN, process, "memory_used_bytes");
        grid_add_bar(grid, INK_MEMORY, memory / device_reading(device, "memory_total_bytes"), NAN);
    }
}

typedef void tenant_adder(struct grid *grid, struct device device, struct tenant tenant);

static void add_tenants(struct grid *grid, struct device device, tenant_adder *add)
{
    size_t count;
    AUTO_FREE struct tenant *tenants = list_tenants(device, &count);
    for (size_t i = 0; i < count && grid->row_count < GRID_ROW_LIMIT; i++)
        add(grid, device, tenants[i]);
}

static void add_all_tenants(struct grid *grid, struct node *node, tenant_adder *add)
{
    size_t i;
    const json_t *item;
    json_array_foreach (json_object_get(node->document, "gpus"), i, item) {
        add_tenants(grid, (struct device){node, item}, add);
    }
    AUTO_JSON json_t *caveats = json_array();
    nodes_add_caveats(node->feed->wanted, node->document, caveats);
    json_array_foreach (caveats, i, item) {
        struct buffer text = {0};
        buffer_printf(&text, "%s: %s", node->name, json_string_value(item));
        add_paragraph(&grid->notes, &text);
    }
}

static void add_node_workloads(struct grid *grid, struct node *node)
{
    add_all_tenants(grid, node, add_workload);
}

static void add_node_processes(struct grid *grid, struct node *node)
{
    add_all_tenants(grid, node, add_processes);
}

struct grid list_tenants_of(struct device device)
{
    struct grid grid = {workload_columns, COUNT_OF(workload_columns)};
    add_tenants(&grid, device, add_workload);
    return grid;
}

const struct list workload_list = {"Workloads", "No workload is seen to hold or use a GPU.", workload_columns,
                                   COUNT_OF(workload_columns), add_node_workloads};
const struct list process_list = {"Processes", "No process is seen on a GPU.", process_columns,
                                  COUNT_OF(process_columns), add_node_processes};
