/* check-scenario FILE: exits 0 if the library would accept the scenario, and says why not otherwise. */
#include "scenario.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: check-scenario FILE\n", stderr);
        return 2;
    }
    struct scenario *scenario = scenario_load(argv[1]);
    int status = scenario ? 0 : 1;
    scenario_free(scenario);
    return status;
}
