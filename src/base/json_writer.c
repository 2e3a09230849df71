#include "base/json_writer.h"

#include "base/clock.h"
#include "base/text.h"

#include <math.h>

static void start_value(struct buffer *out, const char *key)
{
    if (out->length && !strchr("{[", out->data[out->length - 1]))
        buffer_add_char(out, ',');
    if (key) {
        add_json_string(out, key);
        buffer_add_char(out, ':');
    }
}

void json_open(struct buffer *out, const char *key, char bracket)
{
    start_value(out, key);
    buffer_add_char(out, bracket);
}

void json_close(struct buffer *out, char bracket)
{
    buffer_add_char(out, bracket);
}

void json_put_text(struct buffer *out, const char *key, const char *text)
{
    start_value(out, key);
    if (text)
        add_json_string(out, text);
    else
        buffer_add(out, "null");
}

void json_put_number(struct buffer *out, const char *key, double number)
{
    start_value(out, key);
    if (isfinite(number))
        buffer_add_real(out, number);
    else
        buffer_add(out, "null");
}

void json_put_flag(struct buffer *out, const char *key, bool flag)
{
    start_value(out, key);
    buffer_add(out, flag ? "true" : "false");
}

void json_put_time(struct buffer *out, const char *key, int64_t wall)
{
    json_put_number(out, key, to_seconds(wall - wall % MILLISECOND));
}
