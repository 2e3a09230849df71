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
    const char *user, *node_agent;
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
};

struct view {
    const struct client *client;
    const struct job_options *options;
    const char *id; /* or NULL */
    struct jobs jobs;
    struct job_agents agents;
    int64_t listed_at;
};

static bool uses_prometheus(const struct view *view)
{
    return view->client->prometheus && !view->options->node_agent && !flags_given(&view->client->flags, "agent");
}

static void find_agents(struct view *view)
{
    const struct client *client = view->client;
    struct job_agents *agents = &view->agents;
    job_agents_done(agents);
    if (!flags_given(&client->flags, "agent")) {
        const char *pattern = view->options->node_agent ?: json_text_at(client->config, "node_agent");
        job_agents_of_nodes(&view->jobs, pattern[0] ? pattern : "{address}", agents);
        return;
    }
    for (size_t i = 0; i < client->agents.count; i++) {
        *APPEND(agents->nodes.names, agents->nodes.count) = copy_string("");
        *APPEND(agents->agents.names, agents->agents.count) = copy_string(client->agents.items[i]);
    }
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
        buffer_printf(error, "neither squeue nor sacct knows a job %s; 'gpumeter job' lists yours", view->id);
        return false;
    }
    jobs_done(&view->jobs);
    view->jobs = jobs;
    if (!uses_prometheus(view))
        find_agents(view);
    return true;
}

static void measure(struct view *view)
{
    jobs_forget_gpus(&view->jobs);
    jobs_ask_agents(&view->jobs, view->client, &view->agents);
    for (size_t i = 0; i < view->jobs.count; i++)
        job_judge(&view->jobs.items[i]);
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
        bool holds = false;
        for (size_t i = 0; i < job->gpu_count; i++)
            holds |= job->gpus[i].present;
        if (job->phase == PHASE_RUNNING && job->gpu_count > 0 && !holds)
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
    if (age < (seems_to_have_ended(&view->jobs) ? SHORTEST_LISTING : LISTING_LASTS))
        advance_clocks(&view->jobs);
    else if (!list_jobs(view, &error))
        log_warning("%s", buffer_text(&error));
}

static int show(struct view *view)
{
    AUTO_BUFFER struct buffer out = {0};
    if (!list_jobs(view, &out)) {
        log_error("%s", buffer_text(&out));
        return EXIT_FAILURE;
    }
    bool watch = view->options->watch, is_table = view->client->format == FORMAT_TABLE;
    for (;;) {
        measure(view);
        if (watch && is_table)
            buffer_add(&out, terminal_describe().color ? "\x1b[H\x1b[J" : "\n");
        jobs_print(&out, &view->jobs, view->client->format, view->id != NULL);
        int status = finish_output(&out, EXIT_SUCCESS);
        if (status != EXIT_SUCCESS || !watch || (view->id && is_over(&view->jobs)))
            return status;
        poll(NULL, 0, (int)(view->options->interval / MILLISECOND));
        relist_if_due(view);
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
    jobs_done(&view.jobs);
    job_agents_done(&view.agents);
    return status;
}
