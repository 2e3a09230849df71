// The form in which a user sets thresholds.
import { setPreference } from "./address.js";
import { byId, el } from "./dom.js";
import { LEVEL_LIMIT, QUANTITIES, defaultLevels, parseThresholds, userThresholds } from "./thresholds.js";

const LABELS = {
  temperature: ["Temperature", "°C"],
  power: ["Power", "% of its limit"],
  memory: ["Memory", "% of the total"],
  utilization: ["Utilisation", "%"],
};
const LEVELS = /** @type {const} */ (["warning", "critical"]);
const dialog = /** @type {HTMLDialogElement} */ (byId("thresholds"));

/** @type {(quantity: import("./thresholds.js").Quantity, gpus: Gpu[]) => Element[]} */
function fieldsOf(quantity, gpus) {
  const [label, unit] = LABELS[quantity];
  const inputs = LEVELS.map((level) => {
    const defaults = new Set((gpus.length ? gpus : [undefined]).map((gpu) => defaultLevels(quantity, gpu)[level]));
    return el("input", {
      id: `${quantity}-${level}`,
      "aria-label": `${label} ${level}`,
      type: "number",
      min: 0,
      max: LEVEL_LIMIT,
      step: "any",
      value: userThresholds().thresholds[quantity]?.[level],
      placeholder: defaults.size > 1 ? "its own" : ([...defaults][0] ?? "none"),
    });
  });
  return [el("span", label, " ", el("small", unit)), ...inputs];
}

function typedThresholds() {
  const items = QUANTITIES.map((quantity) => {
    const levels = LEVELS.map((level) => /** @type {HTMLInputElement} */ (byId(`${quantity}-${level}`)).valueAsNumber);
    return [quantity, ...levels.map((level) => (Number.isNaN(level) ? "" : level))].join(":").replace(/:+$/, "");
  });
  return items.filter((item) => item.includes(":")).join(",");
}

/** @param {Gpu[]} gpus whose defaults the empty fields show */
export function openThresholds(gpus) {
  byId("threshold-error").textContent = "";
  byId("threshold-fields").replaceChildren(
    el("span"),
    el("b.warning", "Warning"),
    el("b.critical", "Critical"),
    ...QUANTITIES.flatMap((quantity) => fieldsOf(quantity, gpus)),
  );
  dialog.showModal();
}

dialog.addEventListener("submit", (event) => {
  const button = event.submitter?.getAttribute("value");
  if (button === "cancel") return;
  const text = button === "reset" ? "" : typedThresholds();
  const [refused] = parseThresholds(text).refused;
  if (refused) {
    event.preventDefault();
    byId("threshold-error").textContent = `The warning level for ${refused.split(":")[0]} is above the critical one.`;
  } else {
    setPreference("thresholds", text);
  }
});
