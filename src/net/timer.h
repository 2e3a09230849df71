/* libevent's timers in our unit of time. */
#pragma once

#include "base/clock.h"

#include <event2/event.h>

/* Adds `event`, or moves its timeout, to fire after `delay`. */
static inline void timer_start(struct event *event, int64_t delay)
{
    event_add(event, &(struct timeval){.tv_sec = delay / SECOND, .tv_usec = delay % SECOND / MICROSECOND});
}
