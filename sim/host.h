/* The host's side of the scenario's processes, for the demo. */
#pragma once

/* If GPUMETER_SIM_HOST names a folder, writes a proc/ and an etc/passwd there that describe them. */
void host_describe(void);
