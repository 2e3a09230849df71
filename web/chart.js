// One chart of the history. This is the only module that knows uPlot.
/* global uPlot */
import { go } from "./address.js";
import { el, patch } from "./dom.js";
import { DAY, MINUTE, date, minuteOfDay, moment, secondOfDay } from "./format.js";
import { moves, zoomTo } from "./range.js";

/**
 * @typedef {object} Line
 * @property {string} label
 * @property {string} color the name of a CSS variable
 * @property {Points} mean
 * @property {Points} [min] with `max`, a band around the line
 * @property {Points} [max]
 *
 * @typedef {object} Plot
 * @property {string} title
 * @property {Line[]} lines
 * @property {(value: number | null) => string} format
 * @property {number} [top] the least that the scale reaches
 * @property {boolean} [floats] the scale need not start at zero
 * @property {Levels} [levels]
 */

const HEIGHT = 190;
const FILLED_LINES = 3; // more areas than this only muddy each other

/** @param {string} name */
function cssValue(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** @type {(time: number, gap: number) => string} */
function timeLabel(time, gap) {
  if (gap < MINUTE) return secondOfDay(time);
  return gap >= DAY || minuteOfDay(time) === "00:00" ? date(time) : minuteOfDay(time);
}

/**
 * The pixels that a time needs: more where the ticks come so close that it must show seconds.
 * @type {(plot: import("uplot"), axis: number, from: number, to: number, width: number) => number}
 */
function labelSpace(_plot, _axis, from, to, width) {
  const short = 44;
  return ((to - from) / width) * short <= MINUTE / 2 ? 64 : short;
}

/** @type {(plot: import("uplot"), color: string) => CanvasGradient} */
function fade({ ctx, bbox }, color) {
  const gradient = ctx.createLinearGradient(0, bbox.top || 0, 0, bbox.top + bbox.height || 1);
  gradient.addColorStop(0, `${color}38`);
  gradient.addColorStop(1, `${color}05`);
  return gradient;
}

/**
 * A value between two gaps makes no line, so it gets a dot.
 * @type {(plot: import("uplot"), series: number) => number[]}
 */
function lonePoints(plot, series) {
  const values = /** @type {Points} */ (plot.data[series]);
  return values.flatMap((value, at) => (value != null && values[at - 1] == null && values[at + 1] == null ? [at] : []));
}

export class Chart {
  #caption = el("figcaption");
  #tip = /** @type {HTMLElement} */ (el("div.tip", { "aria-live": "polite" }));
  #area = /** @type {HTMLElement} */ (el("div.plot", { tabindex: 0, role: "group" }));
  element = el("figure.chart.panel", this.#caption, this.#area);
  /** @type {import("uplot") | undefined} */
  #drawing;
  /** @type {Plot} */
  #plot;
  #shape = "";
  #sizes = new ResizeObserver(() => this.#fit());

  /** @param {Plot} plot */
  constructor(plot) {
    this.#plot = plot;
    this.#sizes.observe(this.#area);
    this.#area.setAttribute("aria-label", `${plot.title} chart; the arrow keys read it`);
    this.#area.addEventListener("keydown", (event) => this.#step(event));
    this.#area.addEventListener("dblclick", () => go(moves().reset));
    this.#caption.addEventListener("pointerover", ({ target }) => this.#highlight(target));
    this.#caption.addEventListener("pointerleave", () => this.#highlight(null));
    this.#area.addEventListener("blur", () => this.#drawing?.setCursor({ left: -10, top: -10 }));
  }

  /** @type {(plot: Plot, times: number[]) => void} */
  show(plot, times) {
    this.#plot = plot;
    const { lines } = plot;
    const keys = lines.map(({ label, color }, index) =>
      el(
        "span.key",
        { style: `--tone: var(--${color})`, "data-series": index + 1 },
        lines.length > FILLED_LINES ? label.replace("GPU ", "") : label,
      ),
    );
    patch(this.#caption, el("h3", plot.title), lines.length > 1 && el("span.legend", keys));
    const bands = lines.flatMap(({ min, max }) => (min && max ? [max, min] : []));
    const data = /** @type {import("uplot").AlignedData} */ ([times, ...lines.map(({ mean }) => mean), ...bands]);
    const shape = JSON.stringify([cssValue("text"), bands.length, lines.map(({ color }) => color)]);
    if (shape === this.#shape) return this.#drawing?.setData(data);
    this.#shape = shape;
    this.#drawing?.destroy();
    this.#drawing = new uPlot(this.#options(), data, this.#area);
    this.#drawing.over.append(this.#tip);
  }

  remove() {
    this.#sizes.disconnect();
    this.#drawing?.destroy();
    this.element.remove();
  }

  /** @param {EventTarget | null} key of the legend; anything else shows all lines alike */
  #highlight(key) {
    const series = key instanceof HTMLElement && key.dataset.series;
    this.#drawing?.setSeries(series ? Number(series) : null, { focus: true });
  }

  #fit() {
    const width = this.#area.clientWidth;
    if (width && width !== this.#drawing?.width) this.#drawing?.setSize({ width, height: HEIGHT });
  }

  /** @returns {import("uplot").Options} */
  #options() {
    const { lines } = this.#plot;
    const banded = lines.filter(({ min }) => min);
    const edge = { width: 0, stroke: "#0000", points: { show: false } };
    const axis = { stroke: cssValue("muted"), font: `11px ${cssValue("font")}`, ticks: { show: false } };
    return {
      width: this.#area.clientWidth || 300,
      height: HEIGHT,
      padding: [10, 18, 0, 0],
      legend: { show: false },
      focus: { alpha: 0.2 },
      cursor: {
        y: false,
        focus: { prox: lines.length > FILLED_LINES ? 12 : -1 },
        sync: { key: "history" },
        drag: { setScale: false, dist: 6 },
        points: { show: false },
      },
      scales: { y: { range: (_, least, most) => this.#scale(least, most) } },
      axes: [
        {
          ...axis,
          size: 26,
          space: labelSpace,
          grid: { show: false },
          values: (_, times, _axis, _space, gap) => times.map((time) => timeLabel(time, gap)),
        },
        {
          ...axis,
          size: 60,
          space: 32,
          grid: { stroke: cssValue("line"), width: 1 },
          values: (_, values) => values.map((value) => this.#plot.format(value).replace(/\.0+ |(\.\d)0 /, "$1 ")),
        },
      ],
      series: [{}, ...lines.map((line) => this.#series(line)), ...banded.flatMap(() => [edge, edge])],
      bands: banded.map(({ color }, index) => ({
        series: [lines.length + 2 * index + 1, lines.length + 2 * index + 2],
        fill: `${cssValue(color)}30`,
      })),
      hooks: {
        draw: [(drawing) => this.#drawLevels(drawing)],
        setCursor: [(drawing) => this.#showTip(drawing)],
        setSelect: [(drawing) => this.#zoom(drawing)],
      },
    };
  }

  /** @type {(line: Line) => import("uplot").Series} */
  #series(line) {
    const color = cssValue(line.color);
    return {
      stroke: color,
      width: 1.5,
      pxAlign: 0,
      fill: this.#plot.lines.length > FILLED_LINES ? undefined : (drawing) => fade(drawing, color),
      points: { show: false, filter: lonePoints, size: 4, fill: color },
    };
  }

  /** @type {(least: number | null, most: number | null) => [number, number]} */
  #scale(least, most) {
    const { top = 0, floats } = this.#plot;
    const bottom = floats ? Math.floor(((least ?? 0) - 5) / 10) * 10 : 0;
    return [bottom, (most ?? 0) > top ? (most ?? 0) * 1.05 : top || 1];
  }

  /** @param {import("uplot")} drawing */
  #drawLevels(drawing) {
    const { ctx, bbox } = drawing;
    ctx.save();
    ctx.lineWidth = devicePixelRatio;
    ctx.setLineDash([4 * devicePixelRatio, 4 * devicePixelRatio]);
    for (const [name, level] of Object.entries(this.#plot.levels ?? {})) {
      const y = Math.round(drawing.valToPos(level ?? NaN, "y", true));
      if (!(y >= bbox.top - 1 && y <= bbox.top + bbox.height)) continue;
      ctx.strokeStyle = cssValue(name === "warning" ? "amber" : "red");
      ctx.stroke(new Path2D(`M${bbox.left} ${y}h${bbox.width}`));
    }
    ctx.restore();
  }

  /** @param {import("uplot")} drawing */
  #showTip({ cursor: { idx: at, left = 0 }, data, over }) {
    if (at == null || !this.#area.matches(":hover, :focus")) return patch(this.#tip);
    const { lines, format } = this.#plot;
    const rows = lines.map(({ label, color, mean, min, max }) =>
      el(
        "p",
        el("span.key", { style: `--tone: var(--${color})` }, label),
        min && max && min[at] !== max[at] && el("small", `${format(min[at])} to ${format(max[at])}`),
        el("b", format(mean[at])),
      ),
    );
    patch(this.#tip, el("small", moment(data[0][at])), rows);
    const width = this.#tip.offsetWidth;
    this.#tip.style.left = `${left + width + 12 > over.clientWidth ? Math.max(-60, left - width - 12) : left + 12}px`;
  }

  /** @param {import("uplot")} drawing */
  #zoom(drawing) {
    const { left, width } = drawing.select;
    drawing.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    if (width > 0) zoomTo(drawing.posToVal(left, "x"), drawing.posToVal(left + width, "x"));
  }

  /** @param {KeyboardEvent} event */
  #step(event) {
    const drawing = this.#drawing;
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!drawing || !direction || event.altKey || event.metaKey) return;
    event.preventDefault();
    const times = drawing.data[0];
    const wanted = (drawing.cursor.idx ?? times.length - 1) + direction * (event.shiftKey ? 10 : 1);
    drawing.setCursor({ left: drawing.valToPos(times[Math.max(0, Math.min(times.length - 1, wanted))], "x"), top: 0 });
  }
}
