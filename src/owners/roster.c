#include "owners/roster.h"

#include "base/clock.h"

#include <time.h>

struct roster_entry {
    uint32_t pid;
    int64_t first_listed, last_listed;
    bool asked;
    bool known;
    bool reused; /* the driver goes on listing a pid that has passed to another process */
    struct task task;
};

/* Start times count from boot, with the time spent suspended. */
static bool started_since(const struct task *task, int64_t moment)
{
    struct timespec boot;
    clock_gettime(CLOCK_BOOTTIME, &boot);
    double uptime = (double)boot.tv_sec + to_seconds(boot.tv_nsec);
    double age = uptime - (double)task->started / (double)sysconf(_SC_CLK_TCK);
    /* A sample bears one time, though its calls take a while. A start in the future is from another clock. */
    return age >= 0 && age + 1 < to_seconds(monotonic_now() - moment);
}

static void read_entry(struct roster_entry *entry, const char *procfs)
{
    struct task task;
    if (entry->reused || task_read(procfs, entry->pid, &task) < 0)
        return;
    entry->reused = entry->known ? task.started != entry->task.started : started_since(&task, entry->first_listed);
    entry->known = !entry->reused;
    task_done(&entry->task);
    entry->task = task;
}

const struct task *roster_find(struct roster *roster, const char *procfs, uint32_t pid, int64_t listed_at)
{
    struct roster_entry *entry = NULL;
    for (size_t i = 0; i < roster->count && !entry; i++) {
        if (roster->entries[i].pid == pid)
            entry = &roster->entries[i];
    }
    if (!entry) {
        entry = APPEND(roster->entries, roster->count);
        *entry = (struct roster_entry){.pid = pid, .first_listed = listed_at, .last_listed = INT64_MIN};
    }
    if (listed_at > entry->last_listed) {
        entry->last_listed = listed_at;
        read_entry(entry, procfs);
    }
    entry->asked = true;
    return entry->known ? &entry->task : NULL;
}

void roster_sweep(struct roster *roster)
{
    size_t kept = 0;
    for (size_t i = 0; i < roster->count; i++) {
        struct roster_entry *entry = &roster->entries[i];
        if (entry->asked) {
            entry->asked = false;
            roster->entries[kept++] = *entry;
        } else {
            task_done(&entry->task);
        }
    }
    roster->count = kept;
}

void roster_done(struct roster *roster)
{
    for (size_t i = 0; i < roster->count; i++)
        task_done(&roster->entries[i].task);
    free(roster->entries);
    *roster = (struct roster){0};
}
