/* gpumeter job: how my Slurm jobs' GPUs are doing, from a login node. */
#include "cli/job/job.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/commands.h"

#include <poll.h>
#include <stdio.h>

/* Slurm's manual warns that squeue in a loop can stall the controller, so a watch mostly asks only the agents. */
#define LISTING_LASTS (30 * SECOND)
#define SHORTEST_LISTING (2 * SECOND)

struct job_options {
    const char *user, *node_agent, *state_dir;
    bool watch;
    int64_t interval;
};

#define AT(member) offsetof(struct job_options, member)

static const struct flag rows[] = {
    {"user", "u", NULL, FLAG_TEXT, AT(user), NULL, "Show this user's jobs, instead of your own", "NAME"},
    {"watch", "w", NULL, FLAG_BOOL, AT(watch), NULL, "Keep showing them; with an ID, until that job ends"},
    {"interval", NULL, NULL, FLAG_DURATION, AT(interval), "5s", "Time between the views of --watch",
     .minimum = 100 * MILLISECOND, .maximum = HOUR},
    {"node-agent", NULL, "GPUMETER_NODE_AGENT", FLAG_TEXT, AT(node_agent), NULL,
     "Where a node's agent is, by Slurm's {node} or {address}; by default http://{address}:9400", "PATTERN"},
    {"state-dir", NULL, "GPUMETER_STATE_DIR", FLAG_TEXT, AT(state_dir), NULL,
     "This machine's store, for a job that has ended", "FOLDER"},
};

struct view {
    const struct client *client;
    const struct job_options *options;
    const char *id; /* or NULL */
    struct jobs jobs;
    struct job_agents agents;
    struct job_hosts hosts;
    int64_t listed_at;
};

static bool uses_prometheus(const struct view *view)
{
    return view->client->prometheus && !view->options->node_agent && !flags_given(&view->client->flags, "agent");
}

static void add_agent(struct job_agents *agents, char *agent)
{
    *APPEND(agents->nodes.names, agents->nodes.count) = copy_string("");
    *APPEND(agents->agents.names, agents->agents.count) = agent;
}

static void find_agents(struct view *view)
{
    const struct client *client = view->client;
    const char *pattern = view->options->node_agent ?: node_agent_pattern(client);
    if (flags_given(&client->flags, "agent")) {
        for (size_t i = 0; i < client->agents.count; i++)
            add_agent(&view->agents, copy_string(client->agents.items[i]));
    } else if (view->jobs.count == 1 && view->jobs.items[0].unlisted) {
        add_agent(&view->agents, own_agent(client, pattern, getenv("SLURMD_NODENAME") ?: "localhost"));
    } else {
        job_agents_of_nodes(&view->jobs, pattern ?: "{address}", &view->agents);
    }
}

static void forget_listing(struct view *view)
{
    jobs_done(&view->jobs);
    job_agents_done(&view->agents);
    hostlist_done(&view->hosts.nodes);
    hostlist_done(&view->hosts.hostnames);
}

static void take_listing(struct view *view, struct jobs jobs)
{
    forget_listing(view);
    view->jobs = jobs;
    if (uses_prometheus(view))
        jobs_list_nodes(&view->jobs, NODE_HOSTNAME, &view->hosts.nodes, &view->hosts.hostnames);
    else
        find_agents(view);
}

/* Leaves the view as it was if Slurm does not answer. */
static bool list_jobs(struct view *view, struct buffer *error)
{
    struct jobs jobs = {0};
    AUTO_FREE char *uid = format_string("%u", (unsigned)getuid());
    view->listed_at = monotonic_now();
    if (!(view->id ? jobs_list_id(&jobs, view->id, error) : jobs_list_user(&jobs, view->options->user ?: uid, error)))
        return false;
    if (view->id && jobs.count == 0) {
        buffer_printf(error, "neither squeue nor sacct knows a job %s", view->id);
        return false;
    }
    take_listing(view, jobs);
    return true;
}

/* An epilog starts before the agent has seen its job end. */
static bool is_in_epilog_of(const struct job *job)
{
    return starts_with(getenv("SLURM_SCRIPT_CONTEXT") ?: "", "epilog") && equal(getenv("SLURM_JOB_ID") ?: "", job->id);
}

/* Slurm's own list is still worth showing when Prometheus fails, so that is a trouble like a node's. */
static void measure(struct view *view)
{
    struct jobs *jobs = &view->jobs;
    AUTO_BUFFER struct buffer error = {0};
    jobs_forget_gpus(jobs);
    if (!uses_prometheus(view)) {
        jobs_ask_agents(jobs, view->client, &view->agents);
        jobs_read_store(jobs, view->options->state_dir);
    } else if (!jobs_ask_prometheus(jobs, view->client, &view->hosts, &error)) {
        jobs_forget_gpus(jobs);
        jobs->blind = true;
        jobs_add_trouble(jobs, "Prometheus", buffer_text(&error));
    }
    for (size_t i = 0; i < jobs->count; i++) {
        struct job *job = &jobs->items[i];
        if (job->unlisted)
            job->phase = job_is_present(job) && !is_in_epilog_of(job) ? PHASE_RUNNING : PHASE_OVER;
        job_judge(job);
    }
}

/* Without accounting Slurm forgets a job in minutes, and an epilog may have no squeue. The records know raw ids. */
static bool measure_unlisted(struct view *view, struct buffer *error)
{
    if (!view->id || strpbrk(view->id, "_+"))
        return false;
    struct jobs jobs = {0};
    jobs_add_unlisted(&jobs, view->id);
    take_listing(view, jobs);
    measure(view);
    if (view->jobs.items[0].gpu_count > 0)
        return true;
    buffer_add(error, "; no record of it is found either");
    if (view->jobs.trouble_count > 0)
        buffer_printf(error, " (%s)", view->jobs.troubles[0].text);
    buffer_add(error, ". 'gpumeter job' lists your jobs, and --agent or --prometheus says where to look for old ones");
    return false;
}

static bool is_over(const struct jobs *jobs)
{
    for (size_t i = 0; i < jobs->count; i++) {
        if (jobs->items[i].phase != PHASE_OVER)
            return false;
    }
    return true;
}

/* Whether a job that was running has let go of all its GPUs. */
static bool seems_to_have_ended(const struct jobs *jobs)
{
    for (const struct job *job = jobs->items; job && job < jobs->items + jobs->count; job++) {
        if (job->phase == PHASE_RUNNING && job->gpu_count > 0 && !job_is_present(job))
            return true;
    }
    return false;
}

/* Keeps TIME going between listings, in squeue's own form. */
static void advance_clocks(struct jobs *jobs)
{
    for (struct job *job = jobs->items; job && job < jobs->items + jobs->count; job++) {
        int64_t run = wall_now() / SECOND - job->start;
        if (!equal(job->state, "RUNNING") || !job->start || run < 0)
            continue;
        int days = (int)(run / 86400), hours = (int)(run / 3600 % 24), minutes = (int)(run / 60 % 60);
        int seconds = (int)(run % 60);
        if (days)
            snprintf(job->elapsed, sizeof(job->elapsed), "%d-%02d:%02d:%02d", days, hours, minutes, seconds);
        else if (hours)
            snprintf(job->elapsed, sizeof(job->elapsed), "%d:%02d:%02d", hours, minutes, seconds);
        else
            snprintf(job->elapsed, sizeof(job->elapsed), "%d:%02d", minutes, seconds);
    }
}

static void relist_if_due(struct view *view)
{
    AUTO_BUFFER struct buffer error = {0};
    int64_t age = monotonic_now() - view->listed_at;
    bool hurries = view->jobs.trouble_count == 0 && seems_to_have_ended(&view->jobs);
    if (age < (hurries ? SHORTEST_LISTING : LISTING_LASTS))
        advance_clocks(&view->jobs);
    else if (!list_jobs(view, &error))
        log_warning("%s", buffer_text(&error));
}

static int show(struct view *view)
{
    AUTO_BUFFER struct buffer out = {0};
    AUTO_BUFFER struct buffer error = {0};
    if (list_jobs(view, &error)) {
        measure(view);
    } else if (!measure_unlisted(view, &error)) {
        log_error("%s", buffer_text(&error));
        return EXIT_FAILURE;
    }
    bool watch = view->options->watch, is_table = view->client->format == FORMAT_TABLE;
    for (;;) {
        if (watch && is_table)
            buffer_add(&out, terminal_describe().color ? "\x1b[H\x1b[J" : "\n");
        jobs_print(&out, &view->jobs, view->client->format, view->id != NULL);
        int status = finish_output(&out, view->jobs.blind && !watch ? EXIT_FAILURE : EXIT_SUCCESS);
        if (status != EXIT_SUCCESS || !watch || (view->id && is_over(&view->jobs)))
            return status;
        poll(NULL, 0, (int)(view->options->interval / MILLISECOND));
        relist_if_due(view);
        measure(view);
    }
}

int command_job(int argc, char **argv)
{
    static const struct flag_table table = FLAG_TABLE(NULL, rows);
    struct job_options options = {0};
    AUTO_CLIENT struct client client = {0};
    enum flags_outcome outcome =
        client_parse(&client, "job [ID]", "Shows how your Slurm jobs use their GPUs, or sums up one job.", argc, argv,
                     &(struct flag_group){&table, &options}, 1);
    if (outcome != FLAGS_RUN)
        return outcome == FLAGS_DONE ? EXIT_SUCCESS : EXIT_FAILURE;
    struct view view = {&client, &options, client.flags.arguments.count ? client.flags.arguments.items[0] : NULL};
    if (view.id && !is_job_id(view.id)) {
        log_error("'%.80s' is no job id; give one as squeue shows it, such as 1234 or 1234_5", view.id);
        return EXIT_FAILURE;
    }
    int status = show(&view);
    forget_listing(&view);
    return status;
}
