#include "base/yaml.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUFFER struct buffer error = {0};
    AUTO_JSON json_t *root = yaml_parse((const char *)data, size, &error);
    bool known = root && yaml_check_keys(root, "the file", (const char *const[]){"name", "list", NULL}, &error);
    assert(known == (error.length == 0));
    return 0;
}
