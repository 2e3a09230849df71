#include "export/exposition.h"

#include "base/text.h"

#include <math.h>

const char *metric_type_name(enum metric_type type)
{
    static const char *const names[] = {"gauge", "counter", "untyped"};
    return names[type];
}

static void add_escaped(struct buffer *out, const char *text, bool quotes)
{
    while (*(text = add_plain_run(out, text))) {
        size_t length = utf8_length(text);
        if (*text == '\n')
            buffer_add(out, "\\n");
        else if (*text == '\\' || (quotes && *text == '"'))
            buffer_append(out, (char[]){'\\', *text}, 2);
        else if (length == 0 || *text == '\r')
            buffer_add(out, "\xef\xbf\xbd"); /* neither format can escape these */
        else
            buffer_append(out, text, length);
        text += length ? length : 1;
    }
}

static void announce(struct exposition *exposition)
{
    struct buffer *out = exposition->out;
    const struct family *family = &exposition->family;
    const char *type = metric_type_name(family->type);
    size_t length = strlen(family->name);
    if (exposition->openmetrics && family->type != GAUGE) {
        /* OpenMetrics allows a counter only with this suffix, and a DCGM name must stay as the user spelled it. */
        if (family->type == COUNTER && ends_with(family->name, "_total"))
            length -= strlen("_total");
        else
            type = "unknown";
    }
    buffer_add(out, "# HELP ");
    buffer_append(out, family->name, length);
    buffer_add(out, exposition->simulated ? " [simulated] " : " ");
    add_escaped(out, family->help, exposition->openmetrics);
    if (exposition->unit && *exposition->unit)
        buffer_printf(out, " (%s)", exposition->unit);
    buffer_add(out, "\n# TYPE ");
    buffer_append(out, family->name, length);
    buffer_add_char(out, ' ');
    buffer_add(out, type);
    buffer_add_char(out, '\n');
    exposition->announced = true;
}

void exposition_begin(struct exposition *exposition, const struct family *family, const char *unit)
{
    exposition->family = *family;
    exposition->unit = unit;
    exposition->announced = false;
}

static void start_sample(struct exposition *exposition, const char *labels, const char *more)
{
    struct buffer *out = exposition->out;
    bool has_labels = labels && *labels;
    bool has_more = more && *more;
    if (!exposition->announced)
        announce(exposition);
    buffer_add(out, exposition->family.name);
    if (has_labels || has_more) {
        buffer_add_char(out, '{');
        if (has_labels)
            buffer_add(out, labels);
        if (has_labels && has_more)
            buffer_add_char(out, ',');
        if (has_more)
            buffer_add(out, more);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ' ');
}

void exposition_real(struct exposition *exposition, const char *labels, const char *more, double value)
{
    if (!isfinite(value))
        return;
    start_sample(exposition, labels, more);
    buffer_add_real(exposition->out, value);
    buffer_add_char(exposition->out, '\n');
}

void exposition_integer(struct exposition *exposition, const char *labels, const char *more, int64_t value)
{
    start_sample(exposition, labels, more);
    buffer_add_integer(exposition->out, value);
    buffer_add_char(exposition->out, '\n');
}

void exposition_labelled(struct exposition *exposition, const char *labels, const char *name, const char *text,
                         double value)
{
    AUTO_BUFFER struct buffer more = {0};
    label_add(&more, name, text);
    exposition_real(exposition, labels, more.data, value);
}

static void start_label(struct buffer *labels, const char *name)
{
    if (labels->length)
        buffer_add_char(labels, ',');
    buffer_add(labels, name);
    buffer_add(labels, "=\"");
}

void label_add(struct buffer *labels, const char *name, const char *value)
{
    start_label(labels, name);
    add_escaped(labels, value, true);
    buffer_add_char(labels, '"');
}

void label_add_integer(struct buffer *labels, const char *name, int64_t value)
{
    start_label(labels, name);
    buffer_add_integer(labels, value);
    buffer_add_char(labels, '"');
}
