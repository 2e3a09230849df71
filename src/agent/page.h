/* The web page: the files of web/, built into the program. docs/web.md describes it. */
#pragma once

#include "base/flags.h"
#include "net/http_server.h"

/* Replies and returns true if the request is for "/" or for a file under "/assets/". `thresholds` may be NULL. */
bool page_serve(struct http_request *request, const char *thresholds);

/* Checks the value of --page-thresholds, and keeps it in a `const char *`. web/thresholds.js reads the same syntax. */
flag_parser page_parse_thresholds;
