/* /api/v1/history, /api/v1/events and /api/v1/ledger. */
#pragma once

#include "agent/routes.h"

void serve_history(struct routes *routes, struct http_request *request);
void serve_events(struct routes *routes, struct http_request *request);
void serve_ledger(struct routes *routes, struct http_request *request);
