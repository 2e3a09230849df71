/* Picks single jobs out of `squeue --json` as it arrives. Slurm 22.05 prints the whole queue whatever it is asked, and
 * one large job lists every core, so only a few keys of one job at a time are ever kept. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"

#include <stdbool.h>

enum {
    STREAMED_JOB_LIMIT = 1 << 20 /* bytes of the kept keys; a larger job is skipped */
};

/* Set the first three, and zero the rest. */
struct job_stream {
    const char *const *keys; /* ends with NULL */
    void (*visit)(const json_t *job, void *context);
    void *context;

    bool complete;   /* a list of jobs has ended */
    bool has_errors; /* the document's list of errors is not empty */
    size_t job_count;

    size_t depth;
    bool in_string, escaped, in_value, keeping;
    char section[16]; /* the newest key of the document itself */
    struct buffer key, job;
};

/* Has the shape of subprocess.consume; `context` is the stream. */
void job_stream_feed(const char *bytes, size_t length, void *context);
void job_stream_done(struct job_stream *stream);
