// What the dashboards have in common: links, variables and layout.
import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";

import { DATASOURCE, stat } from "./panels.js";
import { NODES, select } from "./promql.js";
import { NO_AGENT } from "./reasons.js";

/** @import { Panel } from "./panels.js" */

const TITLES = {
  fleet: "Fleet",
  node: "Node and GPU",
  workloads: "Workloads",
  efficiency: "Efficiency",
  cost: "Cost and waste",
  health: "Health",
};
const WIDTH = 24;

/** @param {string} text */
const chosen = (text, value = text) => ({ selected: true, text, value });

/**
 * One value of a label.
 * @param {string} name
 * @param {string} title
 * @param {string} series
 * @param {string} label
 */
export function oneOf(name, title, series, label = name) {
  const query = `label_values(${series}, ${label})`;
  return new dashboard.QueryVariableBuilder(name)
    .label(title)
    .datasource(DATASOURCE)
    .query(query)
    .definition(query)
    .refresh(dashboard.VariableRefresh.OnTimeRangeChanged)
    .sort(dashboard.VariableSort.NaturalAsc);
}

/**
 * Some values of a label, or all. "All" also matches series without the label, and stays short in a large fleet.
 * @param {Parameters<typeof oneOf>} parameters
 */
export const someOf = (...parameters) =>
  oneOf(...parameters)
    .multi(true)
    .includeAll(true)
    .allValue(".*")
    .current(chosen("All", "$__all"));

/** It is not called `node`, so that its "All" is not carried to the dashboard of one node. */
export const nodes = () => someOf("nodes", "Nodes", "gpumeter_build_info", "hostname");

/**
 * @param {string} name
 * @param {string} title
 * @param {string} value
 */
export const textBox = (name, title, value) =>
  new dashboard.TextBoxVariableBuilder(name).label(title).defaultValue(value).current(chosen(value));

/**
 * @param {string} name
 * @param {string} title
 * @param {string[]} values
 */
export const choice = (name, title, values) =>
  new dashboard.CustomVariableBuilder(name)
    .label(title)
    .values(values.join(","))
    .options(values.map((value, index) => ({ ...chosen(value), selected: index === 0 })))
    .current(chosen(values[0]));

/** Simulated data always says that it is. */
export function origin(matchers = NODES) {
  /** @param {string} family */
  const seen = (family) => `max(last_over_time(${select(family, matchers)}[$__range]))`;
  return stat({
    title: "Data",
    about: "Whether any of these nodes runs on gpumeter's simulator.",
    empty: NO_AGENT,
    expr: `${seen("simulated")} or 0 * ${seen("build_info")}`,
    names: { 0: ["Measured", "text"], 1: ["Simulated", "orange"] },
  });
}

/**
 * @param {object} options
 * @param {keyof typeof TITLES} options.name
 * @param {string} options.about
 * @param {string} [options.from]
 * @param {string} [options.refresh]
 * @param {{build(): dashboard.VariableModel}[]} options.variables
 * @param {(string | [number, ...Panel[]])[]} options.layout  Headings, and lines: a height, then panels of one width.
 */
export function board({ name, about, from = "now-6h", refresh = "1m", variables, layout }) {
  const builder = new dashboard.DashboardBuilder(`gpumeter / ${TITLES[name]}`)
    .uid(`gpumeter-${name}`)
    .description(about)
    .tags(["gpumeter", "gpu"])
    .time({ from, to: "now" })
    .refresh(refresh)
    .tooltip(dashboard.DashboardCursorSync.Crosshair)
    .variables([
      new dashboard.DatasourceVariableBuilder("datasource").label("Data source").type("prometheus"),
      ...variables,
    ]);
  for (const [other, title] of Object.entries(TITLES)) {
    if (other === name) continue;
    const link = new dashboard.DashboardLinkBuilder(title).type(dashboard.DashboardLinkType.Link).icon("dashboard");
    link.url(`/d/gpumeter-${other}`).keepTime(true).includeVars(true);
    // The builder's default would fold the links away into a menu.
    builder.link({ build: () => ({ ...link.build(), placement: undefined }) });
  }
  let id = 0;
  for (const line of layout) {
    if (typeof line === "string") {
      builder.withRow(new dashboard.RowBuilder(line).id(++id));
      continue;
    }
    const [height, ...panels] = line;
    if (WIDTH % panels.length) throw new Error(`${name}: ${panels.length} panels do not fill a line`);
    for (const panel of panels)
      builder.withPanel(
        panel
          .id(++id)
          .height(height)
          .span(WIDTH / panels.length),
      );
  }
  return builder.build();
}
