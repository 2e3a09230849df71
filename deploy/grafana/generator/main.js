// Writes the dashboards, rules and provisioning below deploy/, or below the folder that is named.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { stringify } from "yaml";

import { grafanaAlerts, prometheusRules } from "./alerts/render.js";
import { defaults, schema, withDefaults } from "./alerts/settings.js";
import { cost } from "./dashboards/cost.js";
import { efficiency } from "./dashboards/efficiency.js";
import { fleet } from "./dashboards/fleet.js";
import { health } from "./dashboards/health.js";
import { node } from "./dashboards/node.js";
import { workloads } from "./dashboards/workloads.js";

/** @param {object} value */
const json = (value) => `${JSON.stringify(value, null, 2)}\n`;

/** @param {object} value */
const yaml = (value) =>
  `# \`make dashboards\` writes this file from deploy/grafana/generator.\n` +
  stringify(value, { lineWidth: 0, aliasDuplicateObjects: false });

const dashboards = { fleet, node, workloads, efficiency, cost, health };
const rules = yaml(prometheusRules());
const alerts = yaml(grafanaAlerts());

const files = {
  "prometheus/gpumeter.rules.yaml": withDefaults(rules),
  "prometheus/chart/rules.yaml.in": rules,
  "prometheus/chart/grafana-alerts.yaml.in": alerts,
  "prometheus/chart/settings.yaml": yaml(defaults),
  "prometheus/chart/settings.schema.json": json(schema),
  "grafana/provisioning/alerting/gpumeter.yaml": withDefaults(alerts),
  ...Object.fromEntries(
    Object.entries(dashboards).map(([name, one]) => [`grafana/dashboards/${name}.json`, json(one)]),
  ),
};

const root = process.argv[2] ?? fileURLToPath(new URL("../..", import.meta.url));
for (const [name, text] of Object.entries(files)) {
  mkdirSync(dirname(join(root, name)), { recursive: true });
  writeFileSync(join(root, name), text);
}
