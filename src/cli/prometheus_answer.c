/* The text of PromQL and of its answers. A fleet's answer would cost hundreds of MiB as one jansson tree, so this
 * steps through the envelope and has jansson read one value at a time. */
#include "cli/prometheus.h"

#include "base/text.h"

#include <ctype.h>
#include <math.h>

enum {
    PLAIN_SIZE = 256
};

struct reader {
    const char *at, *end;
    const struct prometheus_query *query;
    json_t *envelope; /* its members, but for the data */
};

static bool take(struct reader *reader, char character)
{
    while (reader->at < reader->end && *reader->at && strchr(" \t\r\n", *reader->at))
        reader->at++;
    if (reader->at == reader->end || *reader->at != character)
        return false;
    reader->at++;
    return true;
}

static json_t *take_value(struct reader *reader)
{
    json_error_t error;
    json_t *value = json_loadb(reader->at, (size_t)(reader->end - reader->at),
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &error);
    if (value)
        reader->at += error.position;
    return value;
}

static bool take_exactly(struct reader *reader, const char *text)
{
    size_t length = strlen(text);
    bool found = (size_t)(reader->end - reader->at) >= length && memcmp(reader->at, text, length) == 0;
    reader->at += found ? length : 0;
    return found;
}

/* A short string of ASCII with no escape in it. */
static bool take_plain_string(struct reader *reader, char out[PLAIN_SIZE])
{
    if (!take_exactly(reader, "\""))
        return false;
    size_t length = 0;
    for (; reader->at < reader->end && length < PLAIN_SIZE - 1; reader->at++) {
        unsigned char next = (unsigned char)*reader->at;
        if (next == '"' || next == '\\' || next < ' ' || next > '~')
            break;
        out[length++] = (char)next;
    }
    out[length] = '\0';
    return take_exactly(reader, "\"");
}

/* Nearly every series is written in this one way, and jansson's lexer took half the time of `ps` on a fleet. Any other
 * form is left to it. */
static bool read_plain_series(struct reader *reader)
{
    struct reader ahead = *reader;
    char name[PLAIN_SIZE], text[PLAIN_SIZE];
    if (!take_exactly(&ahead, "{\"metric\":{"))
        return false;
    AUTO_JSON json_t *labels = json_object();
    do {
        if (!take_plain_string(&ahead, name) || !take_exactly(&ahead, ":") || !take_plain_string(&ahead, text))
            return false;
        json_object_set_new_nocheck(labels, name, json_string_nocheck(text));
    } while (take_exactly(&ahead, ","));
    if (!take_exactly(&ahead, "},\"value\":["))
        return false;
    while (ahead.at < ahead.end && (isdigit((unsigned char)*ahead.at) || *ahead.at == '.'))
        ahead.at++;
    if (!take_exactly(&ahead, ",") || !take_plain_string(&ahead, text) || !take_exactly(&ahead, "]}"))
        return false;
    *reader = ahead;
    reader->query->visit(labels, strtod(text, NULL), reader->query->context);
    return true;
}

static bool read_result(struct reader *reader)
{
    if (take(reader, ']'))
        return true;
    do {
        if (read_plain_series(reader))
            continue;
        AUTO_JSON json_t *series = take_value(reader);
        json_t *labels = json_object_get(series, "metric");
        const json_t *range = json_object_get(series, "values");
        const json_t *sample = json_object_get(series, "value") ?: json_array_get(range, json_array_size(range) - 1);
        const char *number = json_string_value(json_array_get(sample, 1));
        if (!json_is_object(labels))
            return false;
        reader->query->visit(labels, number ? strtod(number, NULL) : NAN, reader->query->context);
    } while (take(reader, ','));
    return take(reader, ']');
}

static bool read_other_member(struct reader *reader, const char *key)
{
    return json_object_set_new(reader->envelope, key, take_value(reader)) == 0;
}

static bool read_members(struct reader *reader, bool (*read_member)(struct reader *, const char *))
{
    if (take(reader, '}'))
        return true;
    do {
        AUTO_JSON json_t *key = take_value(reader);
        if (!json_is_string(key) || !take(reader, ':') || !read_member(reader, json_string_value(key)))
            return false;
    } while (take(reader, ','));
    return take(reader, '}');
}

static bool read_data_member(struct reader *reader, const char *key)
{
    return equal(key, "result") && take(reader, '[') ? read_result(reader) : read_other_member(reader, key);
}

static bool read_envelope_member(struct reader *reader, const char *key)
{
    return equal(key, "data") && take(reader, '{') ? read_members(reader, read_data_member)
                                                   : read_other_member(reader, key);
}

bool prometheus_read_answer(const char *text, size_t length, const struct prometheus_query *query,
                            struct buffer *warnings, struct buffer *error)
{
    AUTO_JSON json_t *envelope = json_object();
    struct reader reader = {text, text + length, query, envelope};
    bool whole = take(&reader, '{') && read_members(&reader, read_envelope_member);
    if (whole && equal(json_text_at(envelope, "status"), "success")) {
        const json_t *list = json_object_get(envelope, "warnings");
        for (size_t i = 0; i < json_array_size(list); i++) {
            add_printable(warnings, json_string_value(json_array_get(list, i)) ?: "");
            buffer_add_char(warnings, '\n');
        }
        if (json_is_true(json_object_get(envelope, "isPartial")))
            buffer_add(warnings, "the answer is partial\n");
        return true;
    }
    char reason[512];
    COPY_TEXT(reason, json_text_at(envelope, "error"));
    add_printable(error, reason);
    return false;
}

char *prometheus_series_key(const json_t *labels, const char *const *names)
{
    struct buffer key = {0};
    buffer_reserve(&key, PLAIN_SIZE / 2);
    for (; *names; names++) {
        buffer_add(&key, json_text_at(labels, *names));
        buffer_add(&key, "\xff");
    }
    return buffer_take(&key);
}

void promql_add_string(struct buffer *out, const char *text)
{
    AUTO_BUFFER struct buffer valid = {0};
    add_utf8(&valid, text);
    buffer_add_char(out, '"');
    for (const char *at = buffer_text(&valid); *at; at++) {
        if (*at == '"' || *at == '\\')
            buffer_printf(out, "\\%c", *at);
        else if ((unsigned char)*at < ' ')
            buffer_printf(out, "\\x%02x", (unsigned char)*at);
        else
            buffer_add_char(out, *at);
    }
    buffer_add_char(out, '"');
}

void promql_add_any_of(struct buffer *out, const char *const *texts, size_t count)
{
    AUTO_BUFFER struct buffer pattern = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_add(&pattern, i ? "|" : "");
        for (const char *at = texts[i]; *at; at++) {
            if (strchr("\\.+*?()|[]{}^$", *at))
                buffer_add_char(&pattern, '\\');
            buffer_add_char(&pattern, *at);
        }
    }
    promql_add_string(out, buffer_text(&pattern));
}
