/* Which pod labels may be exported: dcgm-exporter's list of unanchored RE2 patterns. */
#pragma once

#include "base/flags.h"

struct allowlist;

/* With no pattern, every label is allowed. Returns NULL, with the reason, for a bad one. */
struct allowlist *allowlist_new(const struct flag_list *patterns, struct buffer *error);
bool allowlist_allows(const struct allowlist *allowlist, const char *key);
void allowlist_free(struct allowlist *allowlist);

/* Rewrites an RE2 pattern as a POSIX extended one. Returns false for syntax that has no such form. */
bool allowlist_translate(const char *pattern, struct buffer *out);
