// Alerts on what lies between the GPUs and Prometheus: the driver, the agent and the GPU Operator.
import { indent } from "./alert.js";
import { ALL_GPUS_PAGED } from "./health.js";

/** @import { Alert, Lookup } from "./alert.js" */

/** @type {Lookup} */
const REASON = {
  query: (subject) => `max by (hostname, reason) (gpumeter_driver_issue{${subject}reason!="released"})`,
  labels: ["reason"],
};

// `up` has no hostname. A target that once answered is named as it named itself, and any other as Prometheus knows it.
const SILENT_AGENTS = `(last_over_time(gpumeter_build_info[@agentMemory@]) and on (job, instance) up == 0)
or on (job, instance) label_replace(
  label_replace(up{job=~"@agentJobs@"} == 0, "hostname", "$1", "instance", "(.+)"),
  "hostname", "$1", "node", "(.+)"
)`;

/** @type {Alert[]} */
export const nodeAlerts = [
  {
    name: "GPUDriverDown",
    severity: "critical",
    subject: ["hostname"],
    wait: "@driverDownFor@",
    expr: `max by (hostname) (gpumeter_driver_issue{reason!="released"})\nunless on (hostname) ${indent(ALL_GPUS_PAGED)}`,
    text: (dialect) => ({
      summary: "The NVIDIA driver of {{ $labels.hostname }} does not work",
      description: `${dialect.first(REASON, "Reason: {{ .Labels.reason }}. ")}It affects every GPU and workload there.`,
      runbook: "health.md#driver-problems",
    }),
  },
  {
    name: "GPUAgentDown",
    severity: "critical",
    subject: ["hostname"],
    wait: "@agentDownFor@",
    expr: `group by (hostname) ${indent(SILENT_AGENTS)}\nunless on (hostname) gpumeter_build_info`,
    text: () => ({
      summary: "gpumeter on {{ $labels.hostname }} does not answer",
      description: "No other alert can fire for that node's GPUs and workloads. The node itself may be down.",
      runbook: "alerts.md#gpuagentdown",
    }),
  },
  {
    name: "GPUOperatorNotReady",
    severity: "warning",
    subject: [],
    wait: "@operatorFor@",
    expr: "max by (namespace) (gpu_operator_reconciliation_status) < 1",
    text: () => ({
      summary: "The GPU Operator is not ready",
      description: "It has not reconciled for @operatorFor@, so new nodes may not get a driver or offer their GPUs.",
      runbook: "alerts.md#gpuoperatornotready",
    }),
  },
];
