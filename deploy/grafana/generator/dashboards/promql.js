// Pieces of PromQL. Each reduces a series to the agent's own labels first, so the target's labels cannot matter: a GPU
// stays one line when its agent's pod is replaced, and counts once when two jobs scrape it.

export const GPU = "hostname, gpu, uuid";
export const WORKLOAD = "kind, owner, workload";
export const TENANCY = `${GPU}, ${WORKLOAD}`;
export const RUN = `${TENANCY}, run`;

export const NODES = 'hostname=~"$nodes"';
export const SOMEBODY = 'kind!="none"';

/** The most lines of a graph, and the most rows of a table of workloads. */
export const LINES = 10;
export const ROWS = 200;

export const HOUR = 3600;
export const KILOWATT_HOUR = 3.6e6;

/**
 * @param {string} family  Without `gpumeter_`.
 * @param {string} matchers
 */
export const select = (family, matchers) => `gpumeter_${family}{${matchers}}`;

/**
 * @param {string} family
 * @param {string} matchers
 * @param {string} labels
 */
export const read = (family, matchers = NODES, labels = GPU) => `max by (${labels}) (${select(family, matchers)})`;

/**
 * @param {string} family
 * @param {string} matchers
 * @param {string} labels
 */
export const rate = (family, matchers = NODES, labels = GPU) =>
  `max by (${labels}) (rate(${select(family, matchers)}[$__rate_interval]))`;

/**
 * A gauge's mean over the dashboard's range.
 * @param {string} family
 * @param {string} matchers
 * @param {string} labels
 */
export const mean = (family, matchers = NODES, labels = GPU) =>
  `max by (${labels}) (avg_over_time(${select(family, matchers)}[$__range]))`;

/**
 * What a workload's counter gained in the dashboard's range. It never resets, so this is exact even for a job that was
 * scraped once, most of which `increase()` would miss.
 * @param {string} family
 * @param {string} matchers
 * @param {string} labels
 */
export function gained(family, matchers, labels = RUN) {
  const series = select(family, matchers);
  const last = `max by (${labels}) (last_over_time(${series}[$__range]))`;
  const before = `max by (${labels}) (last_over_time(${series}[1d] offset $__range))`;
  return `(${last} - ${before} or ${last})`;
}

/**
 * Keeps the lines that rank highest over the whole range. A plain `topk` would choose anew at each step, and draw
 * fragments of hundreds.
 * @param {string} lines
 * @param {string} labels
 * @param {string} rank  Its selectors must be pinned with `@ end()`.
 */
export const highest = (lines, labels, rank) => `(${lines}) and on (${labels}) topk(${LINES}, ${rank})`;

/**
 * The GPUs on which a gauge stood highest, or a counter grew most.
 * @param {string} family
 */
export function highestGpus(family) {
  const over = `${select(family, NODES)}[$__range] @ end()`;
  return family.endsWith("_total")
    ? highest(rate(family), GPU, `max by (${GPU}) (increase(${over})) > 0`)
    : highest(read(family), GPU, `max by (${GPU}) (avg_over_time(${over}))`);
}

/**
 * Counts series. It is 0 where there are none, but stays empty when no agent answers at all.
 * @param {string} expr
 */
export const count = (expr) => `count(${expr}) or 0 * count(${select("build_info", NODES)})`;

/**
 * Used memory over what programs can have, which leaves out the driver's reserve.
 * @param {"gpu" | "mig"} device
 * @param {string} matchers
 * @param {string} labels
 */
export function fullness(device, matchers = NODES, labels = GPU) {
  const used = read(`${device}_memory_used_bytes`, matchers, labels);
  return `${used} / (${used} + ${read(`${device}_memory_free_bytes`, matchers, labels)})`;
}

/**
 * GPUs in each state. Where SM activity is not measured nothing can be `underused`, so that time is set apart from
 * `busy`, lest such a GPU look the more efficient.
 * @param {string} matchers
 */
export function states(matchers = NODES) {
  /** @param {string} state */
  const time = (state) => rate("gpu_state_seconds_total", `${matchers}, ${state}`, `${GPU}, state`);
  const measured = `on (${GPU}) (${select("gpu_sm_active_ratio", matchers)} or ${select("mig_sm_active_ratio", matchers)})`;
  const busy = time('state="busy"');
  const unmeasured = `label_replace(${busy} unless ${measured}, "state", "active, SM not measured", "", "")`;
  return `sum by (state) (${time('state!="busy"')} or (${busy} and ${measured}) or ${unmeasured})`;
}

/**
 * 1 for each run of a workload on a GPU within the range, with its group. The group may be learnt after the start.
 * @param {string} matchers
 */
export function runs(matchers) {
  const seen = `max by (${RUN}, group) (count_over_time(${select("workload_info", matchers)}[$__range]))`;
  return `topk by (${RUN}) (1, ${seen}) ^ 0`;
}
