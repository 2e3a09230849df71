/* Keeps a web config up to date with its files. Looking and loading run on a thread, so a slow disk delays no reply. */
#pragma once

#include "net/web_config.h"

struct event_base;
struct web_watch;

/* Gets each new config on the loop's thread, with a reference to keep. */
typedef void web_watch_callback(struct web_config *config, void *context);

/* Loads the file and calls back before it returns, or returns NULL with a line in `error`. Later, a file that is broken
 * is logged once and not passed on; so is one that turns TLS on or off, or leaves no user where there were some. */
struct web_watch *web_watch_new(struct event_base *loop, const char *path, web_watch_callback *callback, void *context,
                                struct buffer *error);
void web_watch_free(struct web_watch *watch);
