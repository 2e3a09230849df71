#include "store/job.h"

#include "base/clock.h"
#include "store/answers.h"

#include <assert.h>

enum {
    STEPS_BETWEEN_LOOKS = 10000 /* of SQLite's machine: about a millisecond */
};

void job_keep_text(struct job *job, const char **text)
{
    assert(job->text_count < COUNT_OF(job->texts));
    if (*text)
        *text = job->texts[job->text_count++] = copy_string(*text);
}

static int is_overdue(void *argument)
{
    const struct job *job = argument;
    return atomic_load(&job->workshop->stopping) || monotonic_now() > job->deadline;
}

static void ask_database(struct job *job, struct database *database)
{
    struct heading heading = {job->workshop->keeper.hostname, job->simulated,
                              job->state.problem ? job->state.detail : NULL};
    sqlite3_progress_handler(database->connection, STEPS_BETWEEN_LOOKS, is_overdue, job);
    if (job->question == QUESTION_HISTORY)
        history_answer(database, &job->history, job->batch.now, job->workshop->sample_interval, &heading, &job->answer);
    else if (job->question == QUESTION_EVENTS)
        events_answer(database, &job->events, &heading, &job->answer);
    else
        ledger_answer(database, &job->ledger, &heading, &job->answer);
    sqlite3_progress_handler(database->connection, 0, NULL, NULL);
}

static void answer(struct job *job, struct keeper *keeper)
{
    bool late = is_overdue(job);
    if (!late)
        ask_database(job, &keeper->database);
    late |= keeper->database.error == SQLITE_INTERRUPT;
    struct disk_state state = disk_diagnose(&keeper->database, keeper->path ?: "the history");
    job->outcome = STORE_ANSWERED;
    if (!late && !state.problem)
        return;
    job->outcome = late ? STORE_BUSY : STORE_FAILED;
    buffer_done(&job->answer);
    buffer_printf(&job->answer, "%s\n", late ? "the query took too long; ask for a shorter range" : state.detail);
}

void job_work(void *argument)
{
    struct job *job = argument;
    struct workshop *workshop = job->workshop;
    struct keeper *keeper = &workshop->keeper;
    keeper_add(keeper, &job->batch);
    if (job->commits)
        keeper_commit(keeper, job->simulated, job->batch.now);
    job->state = workshop->folder_state.problem ? workshop->folder_state : keeper->state;
    job->damaged_files = keeper->damaged_files;
    job->earlier_until = keeper->earlier_until;
    if (job->question)
        answer(job, keeper);
    if (job->closes) {
        atomic_store(&workshop->saved, true);
        keeper_close(keeper);
        atomic_store(&workshop->closed, true);
    }
}

void job_free(struct job *job)
{
    for (size_t i = 0; i < job->text_count; i++)
        free(job->texts[i]);
    batch_done(&job->batch);
    buffer_done(&job->answer);
    free(job);
}
