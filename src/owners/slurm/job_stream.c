#include "owners/slurm/job_stream.h"

#include "base/text.h"

#include <ctype.h>

/* {"jobs": [{"key": ...}]} */
enum {
    IN_DOCUMENT = 1,
    IN_LIST,
    IN_JOB,
    KEY_LIMIT = 64,
};

static void begin_value(struct job_stream *stream)
{
    stream->in_value = true;
    for (const char *const *key = stream->keys; *key && !stream->keeping; key++)
        stream->keeping = equal(*key, buffer_text(&stream->key));
    if (stream->keeping && stream->job.length < STREAMED_JOB_LIMIT)
        buffer_printf(&stream->job, "%c\"%s\":", stream->job.length ? ',' : '{', stream->key.data);
}

static void end_job(struct job_stream *stream)
{
    stream->job_count++;
    if (stream->job.length >= STREAMED_JOB_LIMIT)
        return;
    /* Slurm passes on whatever bytes a user gave it, and a job must not escape notice that way. */
    AUTO_BUFFER struct buffer text = {0};
    add_utf8(&text, buffer_text(&stream->job));
    buffer_add_char(&text, '}');
    AUTO_JSON json_t *job = json_loadb(text.data, text.length, 0, NULL);
    if (job)
        stream->visit(job, stream->context);
}

static void take_string_byte(struct job_stream *stream, char byte)
{
    stream->in_string = stream->escaped || byte != '"';
    stream->escaped = !stream->escaped && byte == '\\';
    if (stream->in_string && !stream->in_value && stream->key.length < KEY_LIMIT)
        buffer_add_char(&stream->key, byte);
}

/* Returns whether the byte belongs to the value that it comes in, if any. */
static bool take_structure_byte(struct job_stream *stream, char byte)
{
    bool in_jobs = equal(stream->section, "jobs");
    if (byte == '"') {
        stream->in_string = true;
        buffer_set_length(&stream->key, 0);
    } else if (byte == ':' && stream->depth == IN_DOCUMENT) {
        COPY_TEXT(stream->section, buffer_text(&stream->key));
    } else if (byte == ':' && stream->depth == IN_JOB && in_jobs && !stream->in_value) {
        begin_value(stream);
        return false;
    } else if (byte == ',' && stream->depth == IN_JOB) {
        stream->in_value = stream->keeping = false;
    } else if (byte == '{' || byte == '[') {
        if (++stream->depth == IN_JOB) {
            buffer_set_length(&stream->job, 0);
            stream->has_errors |= equal(stream->section, "errors");
        }
    } else if ((byte == '}' || byte == ']') && stream->depth > 0) {
        if (stream->depth == IN_JOB && in_jobs) {
            stream->in_value = stream->keeping = false;
            end_job(stream);
        }
        stream->complete |= stream->depth-- == IN_LIST && in_jobs;
    }
    return true;
}

void job_stream_feed(const char *bytes, size_t length, void *context)
{
    struct job_stream *stream = context;
    for (size_t i = 0; i < length; i++) {
        if (stream->in_string)
            take_string_byte(stream, bytes[i]);
        else if (isspace((unsigned char)bytes[i]) || !take_structure_byte(stream, bytes[i]))
            continue;
        if (stream->keeping && stream->job.length < STREAMED_JOB_LIMIT)
            buffer_add_char(&stream->job, bytes[i]);
    }
}

void job_stream_done(struct job_stream *stream)
{
    buffer_done(&stream->key);
    buffer_done(&stream->job);
}
