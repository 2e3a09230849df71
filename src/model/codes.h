/* NVML's return codes as they reach the snapshot. */
#pragma once

/* Those that say something of the GPU's health. */
enum {
    CODE_INSUFFICIENT_POWER = 8,
    CODE_IRQ_ISSUE = 11,
    CODE_CORRUPTED_INFOROM = 14,
    CODE_RESET_REQUIRED = 16,
    CODE_BANNED = 60000, /* ours: the call crashed before, and was not made */
};

/* "the GPU is lost" */
const char *code_text(unsigned code);
