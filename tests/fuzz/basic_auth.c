#include "net/basic_auth.h"

#include "base/text.h"
#include "net/http_message.h"

#include <assert.h>

/* What our client sends for these credentials must read back the same. */
static void check_round_trip(const struct credentials *credentials)
{
    AUTO_BUFFER struct buffer request = {0};
    struct http_query query = {"http://host", .user = credentials->user, .password = credentials->password};
    http_write_request(&query, &(struct http_target){0}, &request, &request);
    char *header = strstr(request.data, "Basic ");
    header[strcspn(header, "\r")] = '\0';
    struct credentials again;
    bool parsed = credentials_parse(header, &again);
    assert(parsed && memcmp(credentials, &again, sizeof(again)) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_append(&text, data, size);
    int cost = bcrypt_cost(buffer_text(&text));
    assert(cost == -1 || (cost >= 4 && cost <= 31));
    struct credentials credentials;
    if (credentials_parse(buffer_text(&text), &credentials) && *credentials.user)
        check_round_trip(&credentials);
    return 0;
}
