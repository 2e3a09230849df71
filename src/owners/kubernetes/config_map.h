/* Fetches the list of counters that -m names, beside everything else, and tries until it has it. */
#pragma once

#include <stdbool.h>

struct event_base;
struct config_map;

/* `text` is borrowed, and is UTF-8 with LF. */
typedef void config_map_callback(const char *text, void *context);

/* `name` is "namespace:name" and `account` the service account's folder; both must outlive the result. Starts the
 * first fetch. Logs why and returns NULL where the API cannot be asked at all. */
struct config_map *config_map_new(struct event_base *loop, const char *name, const char *account,
                                  config_map_callback *callback, void *context);
/* Fetches it again, soon. */
void config_map_fetch(struct config_map *map);
/* Whether the first attempt is still under way. NULL is fine. */
bool config_map_starting(const struct config_map *map);
/* NULL is fine. */
void config_map_free(struct config_map *map);
