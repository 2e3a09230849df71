#include "model/verdict.h"

static const struct {
    const char *name;
    const char *advice;
} actions[] = {
    [ACTION_NONE] = {"none", "Nothing to do now; watch whether it returns."},
    [ACTION_CHECK_APPLICATION] = {"check_application", "Debug the program that was running."},
    [ACTION_RESTART_APPLICATION] = {"restart_application", "Restart the program that was running."},
    [ACTION_CHECK_COOLING] = {"check_cooling", "Check the fans, the airflow and the inlet temperature."},
    [ACTION_CHECK_POWER] = {"check_power", "Check the power supply and the card's power cables."},
    [ACTION_CHECK_FABRIC] = {"check_fabric", "Check that nvidia-fabricmanager runs, and read its log."},
    [ACTION_RESET_GPU] = {"reset_gpu",
                          "Stop its work, then run: gpumeter release; nvidia-smi --gpu-reset -i GPU; gpumeter resume"},
    [ACTION_REBOOT_NODE] = {"reboot_node", "Drain the node and reboot it."},
    [ACTION_INSPECT_HARDWARE] = {"inspect_hardware", "Drain the node and have the card, its slot and cables checked."},
    [ACTION_REPLACE_GPU] = {"replace_gpu", "Take the GPU out of service and ask the vendor to replace it."},
};

const char *severity_name(enum severity severity)
{
    static const char *const names[] = {"ok", "degraded", "failed", "unknown"};
    return names[severity];
}

const char *action_name(enum action action)
{
    return actions[action].name;
}

const char *action_advice(enum action action)
{
    return actions[action].advice;
}

const char *xid_cause_name(enum xid_cause cause)
{
    static const char *const names[] = {"application", "driver", "hardware", "link", "informational", "unknown"};
    return names[cause < CAUSE_COUNT ? cause : CAUSE_UNKNOWN];
}
