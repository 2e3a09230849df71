#include "model/catalog.h"

#include "base/memory.h"

#include <ctype.h>

#define DCGM(...) .dcgm[0] = {__VA_ARGS__}
#define DCGM_TOO(...) .dcgm[1] = {__VA_ARGS__}
#define NATIVE(name) .native = (name)
#define CCE(...) .cce = {__VA_ARGS__}
#define READING(id, source, ...) {READING_##id, 1, #id, __VA_ARGS__},
#define READINGS(id, count, source, ...) {READING_##id, count, #id, __VA_ARGS__},

const struct reading_info catalog[] = {
#include "model/readings.def"
};
const size_t catalog_size = COUNT_OF(catalog);

const struct reading_info *catalog_row(enum reading slot)
{
    size_t low = 0;
    for (size_t high = catalog_size; high - low > 1;) {
        size_t middle = (low + high) / 2;
        if (catalog[middle].first <= slot)
            low = middle;
        else
            high = middle;
    }
    return &catalog[low];
}

const char *catalog_key(const struct reading_info *row, char out[TEXT_SIZE])
{
    size_t length = 0;
    for (; row->key[length] && length < TEXT_SIZE - 1; length++)
        out[length] = (char)tolower(row->key[length]);
    out[length] = '\0';
    return out;
}

const char *tier_name(enum tier tier)
{
    static const char *const names[] = {[TIER_ONCE] = "once",
                                        [TIER_FAST] = "every sample",
                                        [TIER_DEAR] = "every 5th sample",
                                        [TIER_SLOW] = "every 30th sample"};
    return names[tier];
}

void reading_set_add_row(struct reading_set *set, const struct reading_info *row)
{
    for (unsigned i = 0; i < row->count; i++)
        reading_set_add(set, row->first + i);
}
