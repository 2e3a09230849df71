/* Identities that the scenario may leave to the simulator. tests/support/sim.py follows the same rules. */
#pragma once

#include "keys.h"
#include "layout.h"

#include <stdbool.h>

struct pci_address {
    unsigned domain, bus, device;
};

/* Accepts a domain of any width, or none, and either case. */
bool pci_address_parse(const char *text, struct pci_address *address);

struct pci_address identity_address(int gpu);
unsigned identity_minor(int gpu);
struct key identity_uuid(int gpu);
struct key identity_mig_uuid(int gpu, const struct mig_device *device);
