/* What squeue, sacct and sinfo say about the jobs to show. */
#include "base/text.h"
#include "cli/job/job.h"
#include "owners/slurm/command.h"

enum {
    NODE_LIST_LIMIT = 16 << 20
};

/* The columns, in the order in which both squeue and sacct are asked for them. */
enum field {
    ID,
    SHOWN_ID,
    NAME,
    USER,
    STATE,
    REASON,
    ELAPSED,
    LIMIT,
    START,
    END,
    NODES,
    CPUS,
};

static const char *const squeue_fields[] = {"JobID",    "JobArrayID", "Name",      "UserName",  "State",
                                            "Reason",   "TimeUsed",   "TimeLimit", "StartTime", "EndTime",
                                            "NodeList", "NumCPUs",    NULL};
static const char *const sacct_fields[] = {"JobIDRaw", "JobID",     "JobName",   "User",  "State",
                                           "Reason",   "Elapsed",   "Timelimit", "Start", "End",
                                           "NodeList", "AllocCPUS", NULL};
static const struct slurm_access as_user = {0};

bool is_job_id(const char *text)
{
    static const char digits[] = "0123456789";
    size_t length = strspn(text, digits);
    if (length == 0 || length > 10)
        return false;
    const char *part = text + length;
    return !*part || (strchr("_+", *part) && part[1] && strlen(part) <= 10 && !part[1 + strspn(part + 1, digits)]);
}

static enum job_phase phase_of(const char *state)
{
    if (equal(state, "RUNNING") || equal(state, "SUSPENDED") || equal(state, "STOPPED") || equal(state, "RESIZING"))
        return PHASE_RUNNING;
    if (equal(state, "PENDING") || equal(state, "CONFIGURING") || starts_with(state, "REQUEUE"))
        return PHASE_WAITING;
    return PHASE_OVER;
}

static void add_job(struct jobs *jobs, char **row)
{
    struct job *job = APPEND(jobs->items, jobs->count);
    COPY_TEXT(job->id, row[ID]);
    COPY_TEXT(job->shown_id, row[SHOWN_ID]);
    COPY_TEXT(job->name, row[NAME]);
    COPY_TEXT(job->user, row[USER]);
    COPY_TEXT(job->state, row[STATE]);
    job->state[strcspn(job->state, " ")] = '\0'; /* "CANCELLED by 0" */
    COPY_TEXT(job->reason, row[REASON]);
    COPY_TEXT(job->elapsed, row[ELAPSED]);
    COPY_TEXT(job->limit, row[LIMIT]);
    job->phase = phase_of(job->state);
    if (job->phase == PHASE_WAITING)
        return;
    parse_integer(row[CPUS], 1, INT32_MAX, &job->cpus);
    parse_integer(row[START], 1, UINT32_MAX, &job->start);
    if (job->phase == PHASE_OVER)
        parse_integer(row[END], 1, UINT32_MAX, &job->end);
    if (!equal(row[NODES], "None assigned") && hostlist_expand(row[NODES], &job->nodes) < 0)
        hostlist_done(&job->nodes);
}

/* Running jobs come first, so that a long queue never pushes them past the limit. */
static void add_jobs(struct jobs *jobs, const struct slurm_rows *rows)
{
    for (int waiting = 0; waiting < 2; waiting++) {
        for (size_t i = 0; i < rows->count; i++) {
            char **row = slurm_row(rows, i);
            if ((phase_of(row[STATE]) == PHASE_WAITING) != waiting || !is_job_id(row[ID]))
                continue;
            if (jobs->count < LISTED_JOB_LIMIT)
                add_job(jobs, row);
            else
                jobs->left_out++;
        }
    }
}

bool jobs_list_user(struct jobs *jobs, const char *user, struct buffer *error)
{
    AUTO_FREE char *filter = format_string("--user=%s", user);
    AUTO_SLURM_ROWS struct slurm_rows rows = {0};
    if (!squeue_select(&as_user, (const char *[]){filter, "--sort=i", NULL}, squeue_fields, &rows, error))
        return false;
    add_jobs(jobs, &rows);
    return true;
}

bool jobs_list_id(struct jobs *jobs, const char *id, struct buffer *error)
{
    AUTO_FREE char *filter = format_string("--jobs=%s", id);
    AUTO_SLURM_ROWS struct slurm_rows rows = {0};
    const char *filters[] = {filter, "--states=all", "--sort=i", NULL};
    if (!squeue_select(&as_user, filters, squeue_fields, &rows, error))
        return false;
    if (rows.count == 0) {
        AUTO_BUFFER struct buffer ignored = {0}; /* many clusters keep no accounts */
        slurm_rows_done(&rows);
        sacct_select(&as_user, (const char *[]){filter, NULL}, sacct_fields, &rows, &ignored);
    }
    add_jobs(jobs, &rows);
    return true;
}

void jobs_add_unlisted(struct jobs *jobs, const char *id)
{
    struct job *job = APPEND(jobs->items, jobs->count);
    COPY_TEXT(job->id, id);
    COPY_TEXT(job->shown_id, id);
    job->phase = PHASE_OVER;
    job->unlisted = true;
}

/* For each node in sinfo's answer: its fact, or false if it has no GPU. */
static json_t *ask_sinfo(enum node_fact fact)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer ignored = {0};
    const char *format = fact == NODE_ADDRESS ? "--format=%N %o %G" : "--format=%N %n %G";
    const char *arguments[] = {"sinfo", "--noheader", "--all", "--Node", format, NULL};
    slurm_run(&as_user, (struct subprocess){.arguments = arguments, .output_limit = NODE_LIST_LIMIT}, &text, &ignored);
    json_t *nodes = json_object();
    char *rest = text.data;
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, " "), *value = strsep(&line, " ");
        if (line)
            json_object_set_new(nodes, name, strstr(line, "gpu") ? json_string(value) : json_false());
    }
    return nodes;
}

void jobs_list_nodes(const struct jobs *jobs, enum node_fact fact, struct hostlist *nodes, struct hostlist *facts)
{
    AUTO_JSON json_t *known = NULL;
    for (size_t i = 0; i < jobs->count; i++) {
        for (size_t j = 0; j < jobs->items[i].nodes.count && nodes->count < ASKED_NODE_LIMIT; j++) {
            const char *node = jobs->items[i].nodes.names[j];
            known = known ?: ask_sinfo(fact);
            if (json_is_false(json_object_get(known, node)))
                continue;
            const char *value = json_text_at(known, node);
            *APPEND(nodes->names, nodes->count) = copy_string(node);
            *APPEND(facts->names, facts->count) = copy_string(value[0] && value[0] != '(' ? value : node);
            json_object_set(known, node, json_false());
        }
    }
}
