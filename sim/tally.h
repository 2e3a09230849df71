/* Counts calls in the file named by GPUMETER_SIM_CALLS, and their CPU time in that named by GPUMETER_SIM_CPU.
 * Callers hold the library's lock. */
#pragma once

enum {
    MAX_FIELD_ID = 319
};

void tally_call(const char *function, int gpu);
void tally_field(unsigned id, int gpu);

/* The calling thread's CPU time between these two is the simulator's. */
void tally_enter(void);
void tally_leave(void);
