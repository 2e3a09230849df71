/* The native families about workloads, GPU time and owner sources. */
#pragma once

#include "export/exposition.h"
#include "model/snapshot.h"

extern const struct family workload_families[];
extern const size_t workload_family_count;

void export_workloads(struct exposition *exposition, const struct snapshot *snapshot);

/* Appends kind, owner and workload. */
void label_add_workload(struct buffer *labels, const struct identity *who);
/* "holder", "user", "trespasser" or "desktop". */
const char *tenancy_role(const struct tenancy *tenancy);
