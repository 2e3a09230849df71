#include "agent/kernel_log.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <errno.h>

enum {
    RECORD_SIZE = 8192,     /* the kernel refuses a read that is too short for its record */
    READS_PER_POLL = 20000, /* so that a flood cannot hold the loop */
    WAITING_LIMIT = 4096,
};

#define WAITING_TIME (5 * MINUTE)

struct kernel_log {
    const char *path;
    int fd;
    int error;
    int64_t retry_at;
    bool caught_up; /* what comes from now on is new */
    struct buffer partial;
    struct kernel_xid *waiting;
    size_t waiting_count;
    int64_t waiting_since;
    struct kernel_xid fallen; /* the last XID 79, however it was worded */
};

static void take_line(struct kernel_log *log, const char *line, int64_t now)
{
    struct kernel_xid xid;
    if (!log->caught_up && kernel_line_is_driver_load(line))
        log->waiting_count = 0;
    if (!kernel_line_parse(line, &xid) || log->waiting_count == WAITING_LIMIT)
        return;
    if (xid.event.code == 79) {
        bool repeats = equal(xid.address, log->fallen.address) && (xid.restates || log->fallen.restates) &&
                       llabs(xid.logged_at - log->fallen.logged_at) < 5 * SECOND;
        log->fallen = xid;
        if (repeats)
            return;
    }
    xid.event.source = log->caught_up ? FROM_KERNEL_LOG : FROM_OLD_LOG;
    xid.event.wall = wall_now() - (log->caught_up || xid.logged_at > now ? 0 : now - xid.logged_at);
    *APPEND(log->waiting, log->waiting_count) = xid;
    log->waiting_since = now;
}

static void read_records(struct kernel_log *log, int64_t now)
{
    struct buffer *text = &log->partial;
    for (int reads = 0; reads < READS_PER_POLL; reads++) {
        ssize_t got = read(log->fd, buffer_reserve(text, RECORD_SIZE), RECORD_SIZE);
        if (got < 0 && errno == EPIPE)
            continue; /* the kernel's ring overtook us; the next read has its oldest record */
        if (got <= 0) {
            log->error = got == 0 || errno == EAGAIN || errno == EINTR ? 0 : errno;
            log->caught_up = true;
            return;
        }
        buffer_set_length(text, text->length + (size_t)got);
        char *line = text->data;
        for (char *end; (end = memchr(line, '\n', (size_t)(text->data + text->length - line))); line = end + 1) {
            *end = '\0';
            take_line(log, line, now);
        }
        size_t rest = (size_t)(text->data + text->length - line);
        memmove(text->data, line, rest);
        buffer_set_length(text, rest < RECORD_SIZE ? rest : 0);
    }
}

void kernel_log_poll(struct kernel_log *log, int64_t now, kernel_xid_handler *handle, void *context)
{
    if (log->fd < 0 && now >= log->retry_at) {
        log->fd = open(log->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
        log->error = log->fd < 0 ? errno : 0;
        log->retry_at = now + MINUTE;
    }
    if (log->fd >= 0)
        read_records(log, now);
    size_t kept = 0;
    for (size_t i = 0; i < log->waiting_count; i++) {
        if (!log->caught_up || !handle(&log->waiting[i], context))
            log->waiting[kept++] = log->waiting[i];
    }
    /* In a container, the log also tells of GPUs that are not ours. */
    log->waiting_count = now - log->waiting_since > WAITING_TIME ? 0 : kept;
}

struct kernel_log *kernel_log_new(const char *path)
{
    struct kernel_log *log = allocate(1, sizeof(*log));
    *log = (struct kernel_log){.path = path, .fd = -1};
    return log;
}

int kernel_log_error(const struct kernel_log *log)
{
    return log->error;
}

void kernel_log_free(struct kernel_log *log)
{
    if (!log)
        return;
    close_at_exit(&log->fd);
    buffer_done(&log->partial);
    free(log->waiting);
    free(log);
}
