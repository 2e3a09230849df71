#include "health/kernel_line.h"

#include "base/clock.h"
#include "base/text.h"

#include <ctype.h>
#include <stdio.h>

/* These pass NULL through, so a line can be matched as one chain. */

static const char *skip(const char *text, const char *expected)
{
    return text && starts_with(text, expected) ? text + strlen(expected) : NULL;
}

static const char *skip_if_there(const char *text, const char *expected)
{
    return skip(text, expected) ?: text;
}

static const char *take_number(const char *text, int base, unsigned long long limit, unsigned long long *out)
{
    if (!text || !(base == 16 ? isxdigit((unsigned char)*text) : isdigit((unsigned char)*text)))
        return NULL;
    char *end = NULL;
    *out = strtoull(text, &end, base);
    return *out <= limit ? end : NULL;
}

const char *parse_pci_address(const char *text, char out[ADDRESS_SIZE])
{
    unsigned long long domain = 0, bus = 0, device = 0, function = 0;
    text = take_number(text, 16, UINT32_MAX, &domain);
    text = take_number(skip(text, ":"), 16, 0xff, &bus);
    text = take_number(skip(text, ":"), 16, 0x1f, &device);
    text = take_number(skip(text, "."), 16, 7, &function) ?: text;
    if (text)
        snprintf(out, ADDRESS_SIZE, "%08llX:%02llX:%02llX.%llX", domain, bus, device, function & 7);
    return text;
}

/* "priority,sequence,microseconds,flags;message". The kernel's facility is 0, which leaves priorities 0 to 7. */
static const char *driver_message(const char *record, int64_t *logged_at)
{
    unsigned long long number = 0;
    const char *text = take_number(record, 10, 7, &number);
    text = take_number(skip(text, ","), 10, UINT64_MAX, &number);
    text = take_number(skip(text, ","), 10, INT64_MAX / MICROSECOND / 2, &number);
    *logged_at = text ? (int64_t)number * MICROSECOND : 0;
    return skip(text ? strchr(text, ';') : NULL, ";NVRM: ");
}

/* "Xid (PCI:0000:3b:00 GPU-I:01 GPU-CI:00): 31, pid=123, name=python, ..." */
static bool parse_xid(const char *text, struct kernel_xid *out)
{
    unsigned long long number = 0;
    text = parse_pci_address(skip_if_there(skip(text, "Xid ("), "PCI:"), out->address);
    if (take_number(skip(text, " GPU-I:"), 10, INT32_MAX, &number))
        out->event.instance = (int)number;
    text = take_number(skip(text ? strchr(text, ')') : NULL, "): "), 10, 9999, &number);
    if (!text || number == 0)
        return false;
    out->event.code = (unsigned)number;
    if (take_number(skip_if_there(skip(text, ", pid="), "'"), 10, INT32_MAX, &number))
        out->event.pid = (uint32_t)number;
    /* A process's name has at most 15 bytes and may hold anything, so the word counts only after where it can end. */
    const char *name = strstr(text, ", name=");
    if (name && strlen(name) > strlen(", name=")) {
        text = name + strlen(", name=");
        const char *comma = memrchr(text, ',', strnlen(text, 16));
        text = comma ? comma : text;
    }
    out->event.fatal = strstr(text, " Fatal") != NULL;
    return true;
}

bool kernel_line_parse(const char *record, struct kernel_xid *out)
{
    struct kernel_xid found = {.event.instance = WHOLE_GPU};
    const char *text = driver_message(record, &found.logged_at);
    const char *fallen = skip(parse_pci_address(skip(text, "GPU "), found.address), ": GPU has fallen off the bus");
    const char *silent = parse_pci_address(skip(text, "The NVIDIA GPU "), found.address);
    if (fallen || (silent && strstr(silent, "fallen off the bus"))) {
        found.event.code = 79;
        found.restates = true;
    } else if (!parse_xid(text, &found)) {
        return false;
    }
    *out = found;
    return true;
}

bool kernel_line_is_driver_load(const char *record)
{
    int64_t logged_at;
    return skip(driver_message(record, &logged_at), "loading NVIDIA UNIX") != NULL;
}
