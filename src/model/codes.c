#include "model/codes.h"

#include "base/memory.h"

const char *code_text(unsigned code)
{
    static const char *const texts[] = {
        [0] = "no error",
        [1] = "NVML is not initialised",
        [2] = "this driver does not know it",
        [3] = "this GPU does not offer it",
        [4] = "no permission",
        [6] = "not found",
        [7] = "the answer is too long",
        [8] = "a power cable is missing",
        [9] = "the driver is not loaded",
        [10] = "timed out",
        [11] = "an interrupt fault",
        [12] = "no library",
        [13] = "this driver lacks the call",
        [14] = "the InfoROM is corrupt",
        [15] = "the GPU is lost",
        [16] = "the GPU needs a reset",
        [17] = "the operating system blocks the device",
        [18] = "library and kernel module differ in version",
        [19] = "another program is using it",
        [20] = "out of memory",
        [21] = "no data",
        [22] = "not offered with ECC on",
        [23] = "out of resources",
        [25] = "this driver has another version of the call",
        [26] = "this driver has dropped the call",
        [27] = "not ready",
        [28] = "no GPU was found",
        [29] = "the GPU is in the wrong state",
    };
    if (code == CODE_BANNED)
        return "the call crashed, and is being tried apart";
    return code < COUNT_OF(texts) && texts[code] ? texts[code] : "unknown error";
}
