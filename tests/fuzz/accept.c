#include "agent/routes.h"
#include "base/text.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUFFER struct buffer header = {0};
    buffer_append(&header, data, size);
    if (prefers_openmetrics(buffer_text(&header)))
        assert(strcasestr(buffer_text(&header), "application/openmetrics-text"));
    return 0;
}
