// The levels at which a reading turns amber and red: the user's, else the site's, else the card's own.
import { preference } from "./address.js";

/** @typedef {"temperature" | "power" | "memory" | "utilization"} Quantity */
/** @typedef {Partial<Record<Quantity, Levels>>} Thresholds Temperature in degrees, the rest in percent. */

/** @type {Quantity[]} */
export const QUANTITIES = ["temperature", "power", "memory", "utilization"];
export const LEVEL_LIMIT = 200;
const DEGREES_BEFORE_SLOWDOWN = 10;
const USUAL_SLOWDOWN = 90;

/** @type {Thresholds} */
let ofSite = {};
/** @type {Map<string, {margin: number, limit: number}>} */
const limitsByMargin = new Map();

/**
 * Reads "temperature:75:85,memory:90", as src/agent/page.c checks it.
 * @param {string} text
 * @returns {{thresholds: Thresholds, refused: string[]}}
 */
export function parseThresholds(text) {
  /** @type {Thresholds} */
  const thresholds = {};
  const refused = [];
  for (const item of text.split(/[, ]+/).filter(Boolean)) {
    const [, name, ...texts] = /^(\w+):([\d.]*):?([\d.]*)$/.exec(item) ?? [];
    const quantity = QUANTITIES.find((known) => known === name);
    const [warning, critical] = texts.map((level) => (level ? Number(level) : undefined));
    if (quantity && (warning ?? 0) <= (critical ?? LEVEL_LIMIT) && (critical ?? 0) <= LEVEL_LIMIT)
      thresholds[quantity] = { warning, critical };
    else refused.push(item);
  }
  return { thresholds, refused };
}

/** @param {string} text the agent's --page-thresholds */
export function setSiteThresholds(text) {
  ofSite = parseThresholds(text).thresholds;
}

export function userThresholds() {
  return parseThresholds(preference("thresholds"));
}

/**
 * The temperature at which the card slows down, if it tells.
 * @param {Gpu} gpu
 */
export function slowdownTemperature({ uuid, readings, temperature_margin_celsius: margin }) {
  if (readings.slowdown_temperature_celsius) return readings.slowdown_temperature_celsius;
  // Newer cards give only the degrees that are left. That is read less often than the temperature, so the two are
  // added only when it has just changed.
  if (margin != null && readings.temperature_celsius != null && limitsByMargin.get(uuid)?.margin !== margin)
    limitsByMargin.set(uuid, { margin, limit: readings.temperature_celsius + margin });
  return limitsByMargin.get(uuid)?.limit;
}

/** @type {(under: Levels, over?: Levels) => Levels} */
function overlay(under, over) {
  return { warning: over?.warning ?? under.warning, critical: over?.critical ?? under.critical };
}

/** @type {(quantity: Quantity, gpu?: Gpu) => Levels} */
export function defaultLevels(quantity, gpu) {
  const slowdown = (gpu && slowdownTemperature(gpu)) ?? USUAL_SLOWDOWN;
  const ofCard = {
    temperature: { warning: slowdown - DEGREES_BEFORE_SLOWDOWN, critical: slowdown },
    power: { warning: 100, critical: 110 }, // a working card sits at its limit, and briefly passes it
    memory: { warning: 95, critical: 99 },
    utilization: {},
  };
  return overlay(ofCard[quantity], ofSite[quantity]);
}

/**
 * The levels in the reading's own unit. A share of a limit that is not known gives no level.
 * @type {(quantity: Quantity, gpu: Gpu) => Levels}
 */
export function levelsOf(quantity, gpu) {
  const { warning, critical } = overlay(defaultLevels(quantity, gpu), userThresholds().thresholds[quantity]);
  if (quantity === "temperature") return { warning, critical };
  const whole = { power: gpu.readings.power_limit_watts, memory: gpu.readings.memory_total_bytes, utilization: 1 }[
    quantity
  ];
  /** @param {number | undefined} level */
  const scale = (level) => (level == null || whole == null ? undefined : (level * whole) / 100);
  return { warning: scale(warning), critical: scale(critical) };
}

/** @type {(value: number | undefined, levels: Levels) => "normal" | "warning" | "critical"} */
export function grade(value, { warning = Infinity, critical = Infinity }) {
  if (value == null) return "normal";
  return value >= critical ? "critical" : value >= warning ? "warning" : "normal";
}
