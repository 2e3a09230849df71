#include "variant.h"

const struct variant variant = {VARIANT_DRIVER, VARIANT_RECORD_SIZE, VARIANT_IS_STUB};

/* Tells a program that loads this library that its readings are not real. */
__attribute__((visibility("default"))) const int gpumeter_simulated = 1;
