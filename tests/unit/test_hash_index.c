#include "base/hash_index.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void every_position_is_found_once_under_its_own_hash(void **state)
{
    (void)state;
    enum {
        HASHES = 700,
        SHARERS = 3
    };
    struct hash_index index = {0};
    assert_false(hash_search_next(&(struct hash_search){&index, 0}));
    for (uint32_t position = 0; position < HASHES * SHARERS; position++)
        hash_index_add(&index, position / SHARERS, position);
    for (uint32_t hash = 0; hash < 2 * HASHES; hash++) {
        unsigned found = 0;
        for (struct hash_search search = {&index, hash}; hash_search_next(&search);) {
            assert_int_equal(search.position / SHARERS, hash);
            found += 1U << search.position % SHARERS;
        }
        assert_int_equal(found, hash < HASHES ? (1U << SHARERS) - 1 : 0);
    }
    hash_index_done(&index);
    assert_false(hash_search_next(&(struct hash_search){&index, 0}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_position_is_found_once_under_its_own_hash)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
