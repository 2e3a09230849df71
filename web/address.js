// The page's address holds every choice, so any view can be bookmarked or sent to someone.
import { el } from "./dom.js";

/** @typedef {Record<string, string | number>} Changes An empty value removes the parameter. */

/** @param {string} name */
export function parameter(name) {
  return new URLSearchParams(location.search).get(name)?.trim() ?? "";
}

/** @param {Changes} changes */
function addressWith(changes) {
  const query = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(changes)) {
    if (value === "") query.delete(name);
    else query.set(name, String(value));
  }
  const text = String(query).replaceAll("%3A", ":").replaceAll("%2C", ",");
  return text ? `?${text}` : "./";
}

/**
 * Changes the address and announces that with a "viewchange" event.
 * @param {Changes} changes
 * @param {{replace?: boolean}} [how] with `replace`, Back does not return to the present address
 */
export function go(changes, { replace = false } = {}) {
  const address = new URL(addressWith(changes), location.href);
  if (replace || address.search === location.search) history.replaceState(null, "", address);
  else history.pushState(null, "", address);
  dispatchEvent(new Event("viewchange"));
}

/**
 * A real link to this page with some parameters changed, which a plain click follows without a reload.
 * @param {Changes} changes
 * @param {import("./dom.js").Attributes} attributes
 * @param {...import("./dom.js").Child} children
 */
export function link(changes, attributes, ...children) {
  const query = new URLSearchParams(Object.entries(changes).map(([name, value]) => [name, String(value)]));
  return el("a", { href: addressWith(changes), "data-go": String(query), ...attributes }, ...children);
}

/**
 * A row of links of which one is in force.
 * @param {string} label
 * @param {{text: import("./dom.js").Child, changes: Changes, current: boolean}[]} options
 */
export function choices(label, options) {
  const links = options.map(({ text, changes, current }) => link(changes, { "aria-current": current }, text));
  return el("nav.choices", { "aria-label": label }, links);
}

/**
 * A setting that this browser remembers, unless the address overrides it.
 * @param {string} name
 */
export function preference(name) {
  try {
    return parameter(name) || (localStorage.getItem(`gpumeter.${name}`) ?? "");
  } catch {
    return "";
  }
}

/** @type {(name: string, value: string) => void} */
export function setPreference(name, value) {
  try {
    localStorage.setItem(`gpumeter.${name}`, value);
  } catch {
    // Storage is blocked or full, and the address still holds the value.
  }
  go({ [name]: value }, { replace: true });
}

export function followLinks() {
  addEventListener("popstate", () => dispatchEvent(new Event("viewchange")));
  addEventListener("click", (event) => {
    const changes = event.target instanceof Element ? event.target.closest("[data-go]")?.getAttribute("data-go") : null;
    if (changes == null || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    const before = parameter("gpu");
    go(Object.fromEntries(new URLSearchParams(changes)));
    if (parameter("gpu") !== before) scrollTo(0, 0);
  });
}
