/* What squeue, sacct and sinfo say about the jobs to show. */
#include "base/text.h"
#include "cli/job/job.h"
#include "owners/slurm/command.h"

#include <ctype.h>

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

void look_up_addresses(const struct hostlist *nodes, struct hostlist *addresses)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer ignored = {0};
    buffer_add_char(&text, '\n');
    const char *arguments[] = {"sinfo", "--noheader", "--all", "--Node", "--format=%N %o", NULL};
    if (nodes->count > 0)
        slurm_run(&as_user, (struct subprocess){.arguments = arguments}, &text, &ignored);
    for (size_t i = 0; i < nodes->count; i++) {
        AUTO_FREE char *start = format_string("\n%s ", nodes->names[i]);
        const char *line = strstr(text.data, start);
        const char *address =
            line && isalnum((unsigned char)line[strlen(start)]) ? line + strlen(start) : nodes->names[i];
        *APPEND(addresses->names, addresses->count) = format_string("%.*s", (int)strcspn(address, " \n"), address);
    }
}
