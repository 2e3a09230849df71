#include "base/hostlist.h"
#include "base/text.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void assert_expands(const char *text, const char *expected)
{
    AUTO_HOSTLIST struct hostlist list = {0};
    assert_int_equal(hostlist_expand(text, &list), 0);
    AUTO_BUFFER struct buffer joined = {0};
    for (size_t i = 0; i < list.count; i++)
        buffer_printf(&joined, "%s%s", i ? " " : "", list.names[i]);
    assert_string_equal(buffer_text(&joined), expected);
}

static void keeps_padding_and_order(void **state)
{
    (void)state;
    assert_expands("g[08-10,12],r[1-2]n[1-2]", "g08 g09 g10 g12 r1n1 r1n2 r2n1 r2n2");
    assert_expands("/dev/nvidia[3,2,0-1]", "/dev/nvidia3 /dev/nvidia2 /dev/nvidia0 /dev/nvidia1");
    assert_expands("n[9-10]-ib, login", "n9-ib n10-ib login");
    assert_expands("", "");
}

static void finds_a_position(void **state)
{
    (void)state;
    size_t count = 0;
    assert_int_equal(hostlist_find("g[08-10,12]", "g10", &count), 2);
    assert_int_equal(count, 4);
    assert_int_equal(hostlist_find("g[08-10,12]", "g8", NULL), -ENOENT);
}

static void refuses_broken_and_huge_lists(void **state)
{
    (void)state;
    const char *broken[] = {"g[", "g]", "g[]", "g[1-]", "g[2-1]", "g[1,]", "g[a]", "g[[1]]", "g[12345678901]"};
    for (size_t i = 0; i < COUNT_OF(broken); i++)
        assert_int_equal(hostlist_find(broken[i], "g1", NULL), -EINVAL);
    assert_int_equal(hostlist_find("g[0-999999999]", "g1", NULL), -E2BIG);
    assert_int_equal(hostlist_find("a[0-999]b[0-999]", "g1", NULL), -E2BIG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_padding_and_order),
        cmocka_unit_test(finds_a_position),
        cmocka_unit_test(refuses_broken_and_huge_lists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
