/* The resident agent: the server, the control socket and the signals around a struct agent. */
#pragma once

#include "agent/settings.h"

/* Runs until it is told to stop, and returns the exit status. */
int service_run(struct settings *settings);
