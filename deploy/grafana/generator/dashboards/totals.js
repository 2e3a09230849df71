// What workloads were charged within the dashboard's range, as columns and as single numbers.
import { ENERGY, HOURS, JUDGED } from "./panels.js";
import { HOUR, KILOWATT_HOUR, ROWS, RUN, gained, select } from "./promql.js";

/** @import { Column } from "./panels.js" */

/**
 * @param {string} matchers
 * @param {string} weight  1 for each run that counts, with the labels in `added`.
 * @param {string} added
 * @param {string} by
 */
export function totals(matchers, weight, added, by = "") {
  /** @param {string} expr */
  const sum = (expr) => `sum by (${by}) ((${expr}) * on (${RUN}) group_left (${added}) (${weight}))`;
  /** @param {string} states */
  const seconds = (states) => gained("workload_gpu_seconds_total", `${matchers}, state=~"${states}"`, `${RUN}, state`);
  const measured = `on (${RUN}) last_over_time(${select("workload_sm_seconds_total", matchers)}[$__range])`;
  return {
    held: `${sum(seconds(".+"))} / ${HOUR}`,
    idle: `${sum(seconds("idle"))} / ${HOUR}`,
    free: `${sum(seconds("free"))} / ${HOUR}`,
    unknown: `${sum(seconds("unknown"))} / ${HOUR}`,
    // A GPU that cannot measure SM activity has no underused time to show, rather than none.
    underused: `${sum(`${seconds("underused")} and ${measured}`)} / ${HOUR}`,
    unmeasured: `${sum(`${seconds("busy")} unless ${measured}`)} / ${HOUR}`,
    energy: `${sum(gained("workload_energy_joules_total", matchers))} / ${KILOWATT_HOUR}`,
  };
}

/**
 * @param {ReturnType<typeof totals>} total
 * @returns {Column[]}
 */
export const totalColumns = (total) => [
  { title: "GPU-hours", ...HOURS, expr: total.held },
  { title: "Idle hours", ...HOURS, expr: total.idle },
  { title: "Idle part", ...JUDGED.waste, expr: `(${total.idle}) / (${total.held} > 0)` },
  { title: "Underused hours", ...HOURS, expr: total.underused },
  { title: "Hours, SM not measured", ...HOURS, expr: total.unmeasured },
  { title: "Energy", ...ENERGY, expr: total.energy },
];

/**
 * Keeps the rows that are largest in the first column. A day may hold a hundred thousand jobs.
 * @param {Column[]} columns
 */
export function largest([first, ...others]) {
  const top = `topk(${ROWS}, ${first.expr})`;
  return [{ ...first, expr: top }, ...others.map((column) => ({ ...column, expr: `(${column.expr}) and ${top}` }))];
}
