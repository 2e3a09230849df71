#include "store/tally.h"

#include <math.h>
#include <search.h>
#include <string.h>
#include <sys/param.h>

static int compare_keys(const void *left_row, const void *right_row)
{
    const struct tally_row *left = left_row, *right = right_row;
    return memcmp(left->key, right->key, MIN(left->key_length, right->key_length))
               ?: (left->key_length > right->key_length) - (left->key_length < right->key_length);
}

static int compare_sizes(const void *left_pointer, const void *right_pointer)
{
    const struct tally_row *left = *(struct tally_row *const *)left_pointer;
    const struct tally_row *right = *(struct tally_row *const *)right_pointer;
    double one = amounts_gpu_seconds(&left->amounts), other = amounts_gpu_seconds(&right->amounts);
    return (one < other) - (one > other) ?: compare_keys(left, right);
}

static void clear(struct tally_row *row)
{
    *row = (struct tally_row){row->key, row->key_length, amounts_none(), 0, NAN};
}

struct tally_row *tally_find(struct tally *tally, const struct buffer *key, bool adds)
{
    struct tally_row **found = tfind(&(struct tally_row){key->data, key->length}, &tally->tree, compare_keys);
    if (found || !adds)
        return found ? *found : NULL;
    struct tally_row *row = *APPEND(tally->rows, tally->count) = allocate(1, sizeof(*row) + key->length);
    row->key = memcpy(row + 1, key->data, key->length);
    row->key_length = key->length;
    clear(row);
    if (!tsearch(row, &tally->tree, compare_keys))
        abort();
    return row;
}

void tally_row_add(struct tally_row *row, const struct amounts *amounts, double memory_total)
{
    amounts_merge(&row->amounts, amounts);
    if (amounts->of[AMOUNT_SM_MEASURED] > 0)
        row->sm_measured_seconds += amounts_gpu_seconds(amounts);
    row->memory_total = fmax(row->memory_total, memory_total);
}

static void drop_past(struct tally *tally, size_t limit)
{
    while (tally->count > limit) {
        struct tally_row *row = tally->rows[--tally->count];
        tdelete(row, &tally->tree, compare_keys);
        free(row);
    }
}

void tally_keep_largest(struct tally *tally, size_t limit)
{
    if (tally->count)
        qsort(tally->rows, tally->count, sizeof(struct tally_row *), compare_sizes);
    drop_past(tally, limit);
}

void tally_restart(struct tally *tally)
{
    for (size_t i = 0; i < tally->count; i++)
        clear(tally->rows[i]);
}

void tally_done(struct tally *tally)
{
    drop_past(tally, 0);
    free(tally->rows);
}
