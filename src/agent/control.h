/* The socket in the state folder through which root and the agent's own user give orders: one line in ("release",
 * "resume" or "forget GPU"), and one line out, which starts with "ok " or "error ". */
#pragma once

#include "agent/agent.h"

#define CONTROL_SOCKET "control.sock"

struct control;

/* Returns NULL, having logged why, if the socket cannot be made. */
struct control *control_new(struct agent *agent);
void control_free(struct control *control);

/* Sends an order to the agent of `state_dir`. Returns whether it was carried out; `reply` says what happened. */
bool control_send(const char *state_dir, const char *order, struct buffer *reply);
