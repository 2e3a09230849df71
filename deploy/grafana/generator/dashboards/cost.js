import { board, choice, nodes, origin, someOf, textBox } from "./board.js";
import { ENERGY, HOURS, JUDGED, MONEY, graph, stat, table } from "./panels.js";
import { NODES, ROWS, RUN, SOMEBODY, WORKLOAD, highest, rate, runs, select } from "./promql.js";
import * as why from "./reasons.js";
import { largest, totalColumns, totals } from "./totals.js";

/** @import { Column, Format } from "./panels.js" */

const HELD = `${NODES}, ${SOMEBODY}`;
const CARDS = select("gpu_info", `${NODES}, model=~"$model"`);
const NOTHING_HELD = "Nothing held: nobody held or used these GPUs in this range";

const models = `topk by (hostname, uuid) (1, max by (hostname, uuid, model) (last_over_time(${CARDS}[$__range])))`;
const weight = `${runs(NODES)} * on (hostname, uuid) group_left (model) ${models}`;

const held = totals(HELD, weight, "");
const all = totals(NODES, weight, "");

/** @param {string} hours */
const priced = (hours) => `${hours} * ($price)`;

/**
 * @param {ReturnType<typeof totals>} total
 * @returns {[Column, Column]}
 */
const money = (total) => [
  { title: "Cost", ...MONEY, expr: priced(total.held) },
  { title: "Wasted", ...MONEY, expr: priced(total.idle) },
];

/**
 * @param {string} title
 * @param {Format} format
 * @param {string} expr
 * @param {string} about
 */
const total = (title, format, expr, about, empty = NOTHING_HELD) => stat({ title, about, empty, ...format, expr });

/**
 * Money an hour.
 * @param {string} state
 */
const spending = (state, by = "") =>
  `sum by (${by}) (${rate("workload_gpu_seconds_total", `${NODES}, ${state}`, `${RUN}, state`)} and on (hostname, uuid) ${CARDS}) * ($price)`;

const idleSeconds = select("workload_gpu_seconds_total", `${HELD}, state="idle"`);
const grouped = totals(HELD, weight, "group, model", "$by");
const byWorkload = totals(HELD, weight, "", WORKLOAD);

export const cost = board({
  name: "cost",
  about: "What held GPUs cost in this range, and how much of that did no work.",
  from: "now-24h",
  refresh: "15m",
  variables: [
    nodes(),
    someOf("model", "Model", select("gpu_info", NODES)),
    textBox("price", "Price of a GPU-hour", "1"),
    textBox("kwh_price", "Price of a kWh", "0.2"),
    choice("by", "Break down by", ["owner", "group", "kind", "hostname", "model"]),
  ],
  layout: [
    [
      4,
      total(
        "Cost",
        MONEY,
        priced(held.held),
        "GPU-hours held, times the price above. Where prices differ, choose one model at a time.",
      ),
      total("Wasted", MONEY, priced(held.idle), "The cost of time in which a GPU was held and idle."),
      total("Idle part", JUDGED.waste, `(${held.idle}) / (${held.held} > 0)`, "Of the time held."),
      total(
        "Cost of underuse",
        MONEY,
        priced(held.underused),
        "Active, with SM activity under a quarter of utilisation. It is not counted as waste.",
        why.NO_PROFILING,
      ),
      total(
        "Cost of free GPUs",
        MONEY,
        priced(all.free),
        "Time that nobody held. It is charged to no one.",
        why.NO_AGENT,
      ),
      origin(),
    ],
    [
      4,
      total("GPU-hours held", HOURS, held.held, "A MIG instance or a replica counts as its share."),
      total("GPU-hours free", HOURS, all.free, "Time that nobody held.", why.NO_AGENT),
      total(
        "Hours, SM not measured",
        HOURS,
        held.unmeasured,
        "Active time on cards that cannot tell whether they were underused.",
        "None: every held GPU measures SM activity",
      ),
      total("Hours with no reading", HOURS, all.unknown, "Held or not. They never count as idle.", why.NO_AGENT),
      total("Energy", ENERGY, all.energy, "Of the cards, free ones included.", why.NOT_READ),
      total(
        "Electricity",
        MONEY,
        `${all.energy} * ($kwh_price)`,
        "That energy at the price above. It is not part of the cost.",
        why.NOT_READ,
      ),
    ],
    [
      8,
      graph({
        title: "Cost an hour",
        about: "A trend. Jobs shorter than a few scrapes show too low here, and exactly in the totals.",
        empty: why.NO_AGENT,
        ...MONEY,
        stacked: true,
        lines: {
          Active: spending('state="busy"'),
          Underused: spending('state="underused"'),
          Idle: spending('state="idle"'),
          Free: spending('state="free"'),
          "No reading": spending('state="unknown"'),
        },
      }),
      graph({
        title: "Waste an hour by owner",
        about: "The ten namespaces or users with the most idle time in this range.",
        empty: "No held GPU was idle in this range",
        ...MONEY,
        stacked: true,
        lines: {
          "{{owner}} ({{kind}})": highest(
            spending('state="idle"', "kind, owner"),
            "kind, owner",
            `sum by (kind, owner) (increase(${idleSeconds}[$__range] @ end()) and on (hostname, uuid) last_over_time(${CARDS}[$__range] @ end())) > 0`,
          ),
        },
      }),
    ],
    [
      9,
      table({
        title: "By $by",
        about: `The ${ROWS} that cost most. An owner is a namespace or a user, and a group a service or a Slurm account.`,
        empty: NOTHING_HELD,
        labels: [],
        columns: largest([...money(grouped), ...totalColumns(grouped)]),
      }),
    ],
    [
      10,
      table({
        title: "Workloads that waste most",
        about: `The ${ROWS} with the most idle time, ended ones included.`,
        empty: NOTHING_HELD,
        labels: ["kind", "owner", "workload"],
        columns: largest([...money(byWorkload).reverse(), ...totalColumns(byWorkload)]),
      }),
    ],
  ],
});
