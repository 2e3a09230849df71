#include "tally.h"

#include "scenario.h"
#include "shared.h"

#include <stdatomic.h>
#include <string.h>
#include <time.h>

enum {
    FUNCTION_ROWS = 192,
    ROWS = FUNCTION_ROWS + MAX_FIELD_ID + 1,
};

/* tests/support/sim.py reads this layout. */
struct row {
    char name[KEY_SIZE];
    _Atomic uint64_t counts[1 + MAX_GPUS]; /* The first is for calls that name no GPU. */
};

static struct shared file;
static bool opened;

static bool wanted(void)
{
    if (!opened)
        file = shared_open("GPUMETER_SIM_CALLS", ROWS * sizeof(struct row));
    opened = true;
    return file.memory != NULL;
}

static void count(size_t index, const char *name, int gpu)
{
    struct row *row = (struct row *)file.memory + index;
    memcpy(row->name, name, strnlen(name, sizeof row->name - 1));
    atomic_fetch_add(&row->counts[1 + gpu], 1);
}

void tally_call(const char *function, int gpu)
{
    int index = wanted() ? function_index(function) : -1;
    if (index >= 0 && index < FUNCTION_ROWS)
        count((size_t)index, function, gpu);
}

void tally_field(unsigned id, int gpu)
{
    if (wanted() && id <= MAX_FIELD_ID)
        count(FUNCTION_ROWS + (size_t)id, key_of("field.%u", id).text, gpu);
}

/* bench/nodes.py reads this layout. */
struct spent {
    _Atomic uint64_t calls;
    _Atomic uint64_t nanoseconds;
};

static struct {
    struct shared file;
    bool opened;
    uint64_t entered_at;
} cpu;

static uint64_t thread_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void tally_enter(void)
{
    if (!cpu.opened)
        cpu.file = shared_open("GPUMETER_SIM_CPU", sizeof(struct spent));
    cpu.opened = true;
    if (cpu.file.memory)
        cpu.entered_at = thread_time();
}

void tally_leave(void)
{
    struct spent *spent = cpu.file.memory;
    if (!spent)
        return;
    spent->nanoseconds += thread_time() - cpu.entered_at;
    spent->calls++;
}

__attribute__((destructor)) static void unload(void)
{
    shared_close(&cpu.file);
    shared_close(&file);
}
