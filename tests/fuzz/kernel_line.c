#include "health/kernel_line.h"

#include "base/text.h"
#include "model/xid.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUFFER struct buffer input = {0};
    buffer_append(&input, data, size);
    const char *line = buffer_text(&input);
    struct kernel_xid xid;
    if (kernel_line_parse(line, &xid)) {
        char again[ADDRESS_SIZE];
        assert(parse_pci_address(xid.address, again) && equal(again, xid.address));
        assert(xid.event.code > 0 && xid.logged_at >= 0 && xid_class(xid.event.code)->meaning);
        assert(strtol(line, NULL, 10) < 8 && !kernel_line_is_driver_load(line));
    }
    kernel_line_is_driver_load(line);
    return 0;
}
