#include "layout.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Takes a small number and the text that must follow it. */
static bool take_number(const char **text, const char *suffix, unsigned *number)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    unsigned long parsed = strtoul(*text, &end, 10);
    if (parsed > 4095 || strncmp(end, suffix, strlen(suffix)) != 0)
        return false;
    *number = (unsigned)parsed;
    *text = end + strlen(suffix);
    return true;
}

static bool take(const char **text, char character)
{
    if (**text != character)
        return false;
    (*text)++;
    return true;
}

/* One GPU instance, as in "3g.40gb", "3g.40gb:2" or "3g.40gb:2/1c+2c". */
static bool take_instance(const char **text, unsigned default_id, struct layout *layout, unsigned *count)
{
    struct mig_device device = {.present = true, .instance = default_id};
    if (!take_number(text, "g.", &device.slices) || !take_number(text, "gb", &device.gigabytes))
        return false;
    if (take(text, ':') && !take_number(text, "", &device.instance))
        return false;

    device.compute_slices = device.slices;
    bool divided = take(text, '/');
    do {
        if (*count == MAX_MIG_DEVICES || (divided && !take_number(text, "c", &device.compute_slices)))
            return false;
        layout->devices[(*count)++] = device;
        device.compute_instance++;
    } while (divided && take(text, '+'));
    return device.slices > 0;
}

bool layout_parse(const char *text, struct layout *layout)
{
    *layout = (struct layout){.enabled = strcmp(text, "off") != 0};
    if (!layout->enabled || strcmp(text, "on") == 0)
        return true;

    unsigned count = 0;
    for (unsigned id = 1; *text; id++) {
        if (count < MAX_MIG_DEVICES && take(&text, '-'))
            count++;
        else if (!take_instance(&text, id, layout, &count))
            return false;
        text += strspn(text, " \t,");
    }
    return true;
}
