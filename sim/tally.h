/* Counts calls in the file named by GPUMETER_SIM_CALLS. Callers hold the library's lock. */
#pragma once

enum {
    MAX_FIELD_ID = 319
};

void tally_call(const char *function, int gpu);
void tally_field(unsigned id, int gpu);
