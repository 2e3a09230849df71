/* Pods as owners: the kubelet says what they hold, their cgroups what they use, and the API what they belong to. */
#pragma once

#include "owners/source.h"

extern const struct owner_source kubernetes_source;
