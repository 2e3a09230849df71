#include "cli/prometheus.h"

#include <assert.h>
#include <string.h>

static void visit(json_t *labels, double value, void *context)
{
    (void)value;
    assert(json_is_object(labels));
    promql_add_string(context, json_text_at(labels, "owner"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUFFER struct buffer quoted = {0}, warnings = {0}, error = {0};
    prometheus_read_answer((const char *)data, size, &(struct prometheus_query){"", visit, &quoted}, &warnings, &error);
    assert(!strchr(buffer_text(&quoted), '\n'));
    assert(!strchr(buffer_text(&warnings), '\x1b') && !strchr(buffer_text(&error), '\x1b'));
    return 0;
}
