#include "base/file.h"
#include "base/worker.h"

#include <errno.h>
#include <event2/event.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include <cmocka.h>

static void files_are_replaced_and_read_within_a_limit(void **state)
{
    (void)state;
    char folder[] = "/tmp/gpumeter-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    assert_int_equal(chdir(folder), 0);
    assert_int_equal(make_directories("a/b", 0700), 0);
    assert_int_equal(make_directories("a/b", 0700), 0);
    assert_int_equal(replace_file("a/b/file", "something longer", 16, 0600), 0);
    assert_int_equal(replace_file("a/b/file", " 12 \r\nx", 7, 0600), 0);
    assert_int_equal(replace_file("absent/file", "", 0, 0600), -ENOENT);

    AUTO_BUFFER struct buffer text = {0};
    assert_int_equal(read_file_at(AT_FDCWD, "a/b/file", 7, &text), 0);
    assert_string_equal(text.data, " 12 \r\nx");
    assert_int_equal(read_text_file("a/b/file", 7, &text), 0);
    assert_string_equal(text.data, " 12 \nx");
    assert_int_equal(read_text_file("a/b/file", 6, &text), -EFBIG);
    assert_int_equal(read_text_file("a", 6, &text), -EISDIR);
    assert_int_equal(read_text_file("absent", 6, &text), -ENOENT);
    char line[16];
    assert_int_equal(read_line(line, sizeof(line), "a/%s/file", "b"), 0);
    assert_string_equal(line, "12");

    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_int_equal(read_text_file("pipe", 6, &text), 0);
    assert_int_equal(text.length, 0);

    const char *const made[] = {"pipe", "a/b/file", "a/b", "a", folder};
    for (size_t i = 0; i < COUNT_OF(made); i++)
        assert_int_equal(remove(made[i]), 0); /* so no draft was left */
}

struct job {
    int number;
    pthread_t worked_on;
    int *finished;
};

static void work(void *job)
{
    ((struct job *)job)->worked_on = pthread_self();
}

static void finish(void *argument)
{
    AUTO_FREE struct job *job = argument;
    assert_true(job->worked_on && !pthread_equal(job->worked_on, pthread_self()));
    assert_int_equal((*job->finished)++, job->number);
}

static bool submit(struct worker *worker, int number, int *finished)
{
    struct job *job = allocate(1, sizeof(*job));
    job->number = number;
    job->finished = finished;
    if (worker_submit(worker, work, finish, job))
        return true;
    free(job);
    return false;
}

static void jobs_run_in_order_on_another_thread_up_to_a_limit(void **state)
{
    (void)state;
    struct event_base *loop = event_base_new();
    struct worker *worker = worker_new(loop, 3);
    int submitted = 0, finished = 0;
    while (finished < 100) {
        while (submit(worker, submitted, &finished))
            submitted++;
        assert_int_equal(submitted - finished, 3);
        event_base_loop(loop, EVLOOP_ONCE);
    }
    assert_true(submit(worker, submitted++, &finished));
    worker_free(worker);
    assert_int_equal(finished, submitted);
    event_base_free(loop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_are_replaced_and_read_within_a_limit),
        cmocka_unit_test(jobs_run_in_order_on_another_thread_up_to_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
