"use strict";
// What all of the page's scripts share. Users' text reaches the page only through textContent and fillText.

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

const state = {
  /** @type {PageData} */
  data: JSON.parse(byId("data").textContent ?? ""),
  /** @type {Span | null} */
  zoom: null,
  /** The runs and lines that the reader has hidden, and the extra lines that they have shown. @type {Set<string>} */
  toggled: new Set(),
  /** @type {View[]} */
  views: [],
  /** What else follows the zoom. @type {(() => void)[]} */
  onZoom: [],
};

/** @type {(parent: Element, tag: string, text?: string, className?: string) => HTMLElement} */
const add = (parent, tag, text = "", className = "") =>
  Object.assign(parent.appendChild(document.createElement(tag)), { textContent: text, className });

/** A canvas cannot take a CSS variable, so an element resolves it. @param {string} name */
function themed(name) {
  const probe = byId("data");
  probe.style.color = `var(${name})`;
  return getComputedStyle(probe).color;
}

/** @param {Line} line */
const colorOf = (line) => `--color${line.color}`;

/** @type {(color: string, alpha: number) => string} */
const faded = (color, alpha) => color.replace("rgb(", "rgba(").replace(")", `, ${alpha})`);

/** @param {string} toggle */
const isOn = (toggle) => state.toggled.has(toggle) === toggle.startsWith("extra ");

/** @param {number} run */
const isRunShown = (run) => isOn(`run ${run}`);

/** What a click on a line's name hides. Among several runs, that is the whole run. @type {(timeline: Timeline, line: Line) => string} */
const toggleOf = (timeline, line) => {
  if (line.is_extra) return `extra ${line.label}`;
  return state.data.run_count > 1 && !timeline.stacked ? `run ${line.run}` : `line ${timeline.title} ${line.label}`;
};

/** @type {(timeline: Timeline, line: Line) => boolean} */
const isShown = (timeline, line) => isRunShown(line.run) && isOn(toggleOf(timeline, line));

/**
 * A button for each line, with a place for its value at the cursor.
 * @type {(section: HTMLElement, timeline: Timeline) => {legend: HTMLElement, show: (place: string, values: string[]) => void}}
 */
const addLegend = (section, timeline) => {
  const legend = add(section, "div", "", "legend");
  const extraCount = timeline.lines.filter((line) => line.is_extra).length;
  const fold = extraCount ? add(section, "details", "", "extra") : null;
  if (fold) add(fold, "summary", `Other streams: ${extraCount}`);
  const extras = fold ? add(fold, "div", "", "legend") : legend;
  const outputs = timeline.lines.map((line) => {
    const button = add(line.is_extra ? extras : legend, "button", "", "plain");
    button.dataset.toggle = toggleOf(timeline, line);
    add(button, "span", "", "swatch").style.cssText = `--color: var(${colorOf(line)})`;
    add(button, "span", line.label);
    return add(button, "output");
  });
  const cursor = add(add(legend, "span"), "output", "", "cursor");
  outputs.forEach((output) => output.setAttribute("aria-live", "off"));
  cursor.setAttribute("aria-live", "off");
  return {
    legend,
    show(place, values) {
      cursor.textContent = place;
      outputs.forEach((output, number) => (output.textContent = values[number] ?? ""));
    },
  };
};

/** @type {(label: (value: number) => string, more: import("uplot").Axis) => import("uplot").Axis} */
const axis = (label, more) => {
  const rule = { stroke: themed("--rule"), width: 1 };
  const values = (/** @type {Plot} */ _, /** @type {number[]} */ ticks) => ticks.map(label);
  return { stroke: themed("--faint"), font: "12px system-ui, sans-serif", grid: rule, ticks: { ...rule, size: 4 }, values, ...more };
};
