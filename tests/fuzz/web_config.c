#include "net/web_config.h"

#include "base/yaml.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUFFER struct buffer error = {0};
    AUTO_JSON json_t *root = yaml_parse((const char *)data, size, &error);
    if (!root)
        return 0;
    /* The fuzzer does not get to choose files to open. */
    json_t *tls = json_object_get(root, "tls_server_config");
    const char *const files[] = {"cert_file", "key_file", "client_ca_file"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        json_string_set(json_object_get(tls, files[i]), "null");

    struct web_sources sources = {0};
    struct web_config *config = web_config_parse(root, "/dev/web.yml", &sources, &error);
    assert((config != NULL) == (error.length == 0));
    web_config_unref(config);
    web_sources_done(&sources);
    return 0;
}
