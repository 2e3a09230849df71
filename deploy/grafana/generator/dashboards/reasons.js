// What an empty panel says.

export const NO_AGENT = "No agent answers";
export const NOT_READ = "Not reported by this card, or the GPU is not being read";
export const NO_UTILIZATION = "No utilisation: a card in MIG mode has none, or the GPU is not being read";
export const NO_PROFILING = "Needs a Hopper or later GPU with profiling counters free";
export const NO_MIG = "No GPU here is in MIG mode";
export const NO_MIG_ACTIVITY = "No MIG instance, or its card is older than Hopper and does not report activity";
export const NO_NVLINK = "No NVLink on these cards";
export const NO_FAN = "No fan on this card";
export const NO_ECC = "No ECC memory on this card, or ECC is off";
export const NO_WORKLOAD = "No workload matches, or none holds a GPU";
export const NO_OWN_LOAD = "No workload, or the driver cannot tell its load apart (MPS, A100 MIG, hidden processes)";
export const NO_OWN_MEMORY = "No workload, or its processes are hidden: the agent needs the host's PID namespace";
export const NO_CGROUP = "No workload, or the agent cannot see its cgroup";
export const NO_ENERGY = "No workload, or the card reports neither power nor energy";
export const NO_XID_SOURCE = "Neither driver events nor the kernel log can be read";
