#include "base/subprocess.h"
#include "base/clock.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define SHELL(script) .arguments = ((const char *[]){"sh", "-c", script, NULL})

static void assert_run(struct subprocess subprocess, int status, const char *output, const char *error)
{
    AUTO_BUFFER struct buffer printed = {0};
    AUTO_BUFFER struct buffer explained = {0};
    assert_int_equal(subprocess_run(&subprocess, &printed, &explained), status);
    if (output)
        assert_string_equal(buffer_text(&printed), output);
    assert_string_equal(buffer_text(&explained), error);
}

static void changes_the_environment(void **state)
{
    (void)state;
    setenv("DROPPED_ONE", "1", 1);
    setenv("REPLACED", "old", 1);
    setenv("KEPT", "kept", 1);
    assert_run((struct subprocess){SHELL("printf %s \"$DROPPED_ONE/$REPLACED/$KEPT\""),
                                   .unset = (const char *[]){"DROPPED_", NULL},
                                   .set = (const char *[]){"REPLACED=new", NULL}},
               0, "/new/kept", "");
}

static void explains_failures(void **state)
{
    (void)state;
    assert_run((struct subprocess){SHELL("printf 'no\\n\\033way\\n' >&2; exit 3")}, 3, "",
               "sh failed with status 3: no \\x1bway");
    assert_run((struct subprocess){.arguments = (const char *[]){"/no/such/program", NULL}}, -ENOENT, "",
               "/no/such/program is not installed, or not on PATH");
}

static void gives_up(void **state)
{
    (void)state;
    assert_run((struct subprocess){SHELL("exec yes"), .output_limit = 1000}, -EFBIG, NULL, "sh printed too much");
    assert_run((struct subprocess){SHELL("exec sleep 600 >&- 2>&-"), .timeout = SECOND / 10}, -ETIMEDOUT, "",
               "sh did not finish within 0.1 s");
    atomic_bool cancel = true;
    assert_run((struct subprocess){SHELL("exec sleep 600"), .cancel = &cancel}, -ECANCELED, "",
               "sh could not run: Operation canceled");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(changes_the_environment),
        cmocka_unit_test(explains_failures),
        cmocka_unit_test(gives_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
