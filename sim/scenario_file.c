/* The syntax of scenario files: lines, comments, includes and ranges. */
#include "scenario.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_FILE_SIZE = 8 << 20,
    MAX_LINE = 512,
    MAX_INCLUDE_DEPTH = 8,
    MAX_RANGE_END = 4095,
};

static bool load_file(struct scenario *scenario, const char *path, int depth);

/* Leaves plain text of what an editor saved with a byte-order mark, as UTF-8 or as the ASCII part of UTF-16. */
static void strip_encoding(char *text, size_t size)
{
    size_t from = 0;
    if (size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0)
        from = 3;
    else if (size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0))
        from = 2;

    size_t to = 0;
    for (; from < size; from++) {
        bool line_feed_follows =
            text[from + 1] == '\n' || (from + 2 < size && !text[from + 1] && text[from + 2] == '\n');
        if (text[from] == '\r' && !line_feed_follows)
            text[to++] = '\n';
        else if (text[from])
            text[to++] = text[from];
    }
    text[to] = '\0';
}

static char *read_text(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;

    char *text = malloc(MAX_FILE_SIZE + 1);
    size_t size = text ? fread(text, 1, MAX_FILE_SIZE + 1, file) : 0;
    int error = size > MAX_FILE_SIZE ? EFBIG : errno;
    bool failed = !text || size > MAX_FILE_SIZE || ferror(file);
    fclose(file);
    if (failed) {
        free(text);
        errno = error;
        return NULL;
    }
    text[size] = '\0';
    strip_encoding(text, size);
    return text;
}

static char *trim(char *text)
{
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

static const char *add_single(struct scenario *scenario, const char *key, const char *text)
{
    if (strncmp(key, "gpu*.", 5) == 0)
        return scenario_add(scenario, EVERY_GPU, key + 5, text);
    if (strncmp(key, "gpu", 3) != 0 || !isdigit((unsigned char)key[3]))
        return scenario_add(scenario, NO_GPU, key, text);

    char *end;
    unsigned long gpu = strtoul(key + 3, &end, 10);
    if (*end != '.' || gpu >= MAX_GPUS)
        return "expected gpu0. to gpu15. before the key";
    return scenario_add(scenario, (int)gpu, end + 1, text);
}

/* Expands the last "A-B" in the key, and a "%" in the value with it. */
static const char *add_range(struct scenario *scenario, const char *key, const char *text) // NOLINT(misc-no-recursion)
{
    const char *dash = strrchr(key, '-');
    if (!dash || dash == key || !isdigit((unsigned char)dash[-1]) || !isdigit((unsigned char)dash[1]))
        return add_single(scenario, key, text);

    const char *start = dash;
    while (start > key && isdigit((unsigned char)start[-1]))
        start--;
    char *rest;
    unsigned long first = strtoul(start, NULL, 10);
    unsigned long last = strtoul(dash + 1, &rest, 10);
    if (first > last || last > MAX_RANGE_END)
        return "a range must rise, and end at 4095 or lower";

    const char *mark = strchr(text, '%');
    for (unsigned long number = first; number <= last; number++) {
        char one_key[MAX_LINE];
        char one_text[MAX_LINE];
        snprintf(one_key, sizeof one_key, "%.*s%lu%s", (int)(start - key), key, number, rest);
        if (mark)
            snprintf(one_text, sizeof one_text, "%.*s%lu%s", (int)(mark - text), text, number, mark + 1);
        const char *complaint = add_range(scenario, one_key, mark ? one_text : text);
        if (complaint)
            return complaint;
    }
    return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion)
static const char *include(struct scenario *scenario, const char *from, const char *name, int depth)
{
    if (depth == MAX_INCLUDE_DEPTH)
        return "includes nest more than 8 deep";

    const char *slash = strrchr(from, '/');
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s", slash && name[0] != '/' ? (int)(slash - from) + 1 : 0, from, name);
    return load_file(scenario, path, depth + 1) ? NULL : "cannot use this file";
}

// NOLINTNEXTLINE(misc-no-recursion)
static const char *load_line(struct scenario *scenario, const char *path, const char *line, int depth)
{
    if (!*line)
        return NULL;
    char copy[MAX_LINE];
    if (snprintf(copy, sizeof copy, "%s", line) >= MAX_LINE)
        return "the line is longer than 511 bytes";
    if (strncmp(copy, "include", 7) == 0 && copy[7] && strchr(" \t=", copy[7]))
        return include(scenario, path, copy + 7 + strspn(copy + 7, " \t="), depth);

    char *equals = strchr(copy, '=');
    if (!equals)
        return "expected KEY = VALUE or include FILE";
    *equals = '\0';
    return add_range(scenario, trim(copy), trim(equals + 1));
}

static void complain(const char *path, unsigned number, char *line, const char *complaint)
{
    for (char *character = line; *character; character++) {
        if (!isprint((unsigned char)*character))
            *character = '?';
    }
    fprintf(stderr, "NVML simulator: %s:%u: \"%.120s\": %s\n", path, number, line, complaint);
}

static bool load_file(struct scenario *scenario, const char *path, int depth) // NOLINT(misc-no-recursion)
{
    char *text = read_text(path);
    if (!text) {
        fprintf(stderr, "NVML simulator: cannot read %s: %s\n", path, strerror(errno));
        return false;
    }

    const char *complaint = NULL;
    char *rest = text;
    for (unsigned number = 1; rest && !complaint; number++) {
        char *line = strsep(&rest, "\n");
        for (char *hash = strchr(line, '#'); hash; hash = strchr(hash + 1, '#')) {
            if (hash == line || isspace((unsigned char)hash[-1]))
                *hash = '\0';
        }
        line = trim(line);
        complaint = load_line(scenario, path, line, depth);
        if (complaint)
            complain(path, number, line, complaint);
    }
    free(text);
    return !complaint;
}

struct scenario *scenario_load(const char *path)
{
    /* The host program may have chosen a locale with a decimal comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return NULL;
    locale_t previous = uselocale(plain);

    struct scenario *scenario = scenario_new();
    if (scenario && !load_file(scenario, path, 0)) {
        scenario_free(scenario);
        scenario = NULL;
    }
    uselocale(previous);
    freelocale(plain);
    return scenario;
}
