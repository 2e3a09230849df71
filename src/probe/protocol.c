#include "probe/protocol.h"

#include "base/text.h"

const char *function_name(enum function function)
{
    static const char *const names[] = {
#define X(name, parameters) #name,
        NVML_FUNCTIONS(X)
#undef X
    };
    return function < FUNCTION_COUNT ? names[function] : "an unknown call";
}

bool target_is_gpu(const struct target *target)
{
    return target->index != UNKNOWN || *target->address;
}

bool same_target(const struct target *left, const struct target *right)
{
    if (*left->address && *right->address)
        return equal(left->address, right->address);
    return left->index == right->index && (left->index != UNKNOWN || target_is_gpu(left) == target_is_gpu(right));
}
