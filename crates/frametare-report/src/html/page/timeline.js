// A plot over time.

/** @typedef {(number | null | undefined)[]} Values Where a line has no point of its own, its value is undefined. */

/** One time axis for all lines. @type {(timeline: Timeline) => [number[], Values[]]} */
const aligned = (timeline) => {
  const joined = uPlot.join(timeline.lines.map((line) => /** @type {import("uplot").AlignedData} */ ([line.times, line.values])));
  const [times, ...lines] = /** @type {[number[], ...Values[]]} */ (joined);
  if (!timeline.stacked) return [times, lines];
  // A value, or a gap, reaches back over its whole time.
  lines.forEach((values, number) => {
    const start = timeline.lines[number].times[0];
    for (let at = times.length - 2; at >= 0 && times[at] >= start; at--) if (values[at] === undefined) values[at] = values[at + 1];
  });
  return [times, lines];
};

/** Each shown line on top of those before it. @type {(lines: Values[], shown: boolean[]) => Values[]} */
const stacked = (lines, shown) => {
  const heights = lines[0].map(() => 0);
  return lines.map((values, number) => (shown[number] ? values.map((value, at) => (value == null ? value : (heights[at] += value))) : values));
};

/** @param {Timeline} timeline */
function notesOf(timeline) {
  return [
    ...timeline.notes,
    timeline.budget && state.data.stalls.length ? "Plain red marks a stall of the main thread." : "",
    timeline.lines.some((line) => line.thinned) ? "Thinned: each stretch shows only its highest and lowest value." : "",
  ].join(" ").trim();
}

/** @type {(timeline: () => Timeline, line: () => Line) => import("uplot").Series} */
const seriesOf = (timeline, line) => {
  const color = themed(colorOf(line()));
  const common = { label: line().label, stroke: color, points: { show: false } };
  if (!timeline().stacked) return { ...common, width: 1.25, paths: stepsOf(timeline, line) };
  return { ...common, width: 1, fill: faded(color, 0.6), paths: uPlot.paths.stepped?.({ align: -1, alignGaps: -1 }) };
};

/**
 * What all plots over time share. `lines` gives those whose values and gaps count.
 * @type {(timeline: Timeline, lines: () => Line[], span: () => Span) => Omit<import("uplot").Options, "width" | "height" | "series">}
 */
const timelineOptions = ({ unit, budget, stacked: isStacked }, lines, span) => {
  const steps = unit === "bytes" ? { incrs: Array.from({ length: 54 }, (_, power) => 2 ** power) } : {};
  /** @type {import("uplot").Range.Function} */
  const range = (_, min, max) => {
    const highest = isStacked ? max : peakWithin(lines(), span())?.value;
    return [Math.min(0, min * 1.15), Math.max(highest ?? 0, budget?.[0] ?? 0) * 1.15 || 1];
  };
  return {
    legend: { show: false },
    scales: { x: { time: false, range: () => [span().min, span().max] }, y: { range } },
    axes: [axis((time) => `${Number(time.toFixed(6))} s`, { size: 26, space: 70 }), axis((value) => withUnit(value, unit), { size: 68, ...steps })],
    hooks: {
      drawClear: [(plot) => drawGaps(plot, lines()), drawStalls],
      draw: [drawMarkers, (plot) => budget && drawBudget(plot, budget[0])],
    },
  };
};

/** @type {(parent: HTMLElement, index: number) => View} */
const addTimeline = (parent, index) => {
  const timeline = () => state.data.timelines[index];
  const { title, budget, stacked: isStacked } = timeline();
  const section = add(parent, "section", "", "plot");
  add(section, "h3", title);
  const place = add(section, "div");
  const { legend, show } = addLegend(section, timeline());
  if (budget) {
    const entry = legend.insertBefore(add(legend, "span", "", "budget"), legend.lastElementChild?.previousElementSibling ?? null);
    add(entry, "span", "", "swatch dashed").style.cssText = "--color: var(--warning)";
    add(entry, "span", budget[1]);
  }
  const gapKey = add(section, "div", "", "legend gaps");
  const note = add(section, "p", "", "note");
  const spoken = add(section, "p", "", "spoken");
  spoken.role = "status";

  /** @param {Plot} plot */
  const showValues = (plot) => {
    const left = plot.cursor.left ?? -1;
    const { zoom } = state;
    if (left < 0) return show("", zoom && timeline().slotted ? timeline().lines.map((line) => slotsWithin(timeline(), line, zoom)) : []);
    const time = plot.posToVal(left, "x");
    const reach_s = plot.posToVal(left + 3, "x") - time;
    const stall = shownStalls().find(([from, to]) => from <= time && time <= to);
    const words = timeline().lines.map((line) => (isShown(timeline(), line) ? wordsAt(timeline(), line, time, reach_s) : ""));
    const when = `at ${time.toFixed(3)} s${stall ? `, in a stall: ${stall[2]}` : ""}`;
    show(when, words);
    if (plot.over.matches(":focus-visible")) spoken.textContent = `${words.filter(Boolean).join(", ")} ${when}`;
  };
  const common = timelineOptions(timeline(), () => linesWithGaps(timeline()), shownSpan);
  /** @type {import("uplot").Options} */
  const options = {
    ...common,
    width: byId("plots").clientWidth,
    height: index === 0 ? 250 : isStacked ? 190 : 130,
    series: [{}, ...timeline().lines.map((_, number) => seriesOf(timeline, () => timeline().lines[number]))],
    cursor: {
      y: false,
      points: { show: false },
      bind: { mousedown: () => null, dblclick: () => null, click: () => null },
      sync: { key: "time", filters: { pub: (type) => type === "mousemove" || type === "mouseleave" } },
    },
    hooks: { ...common.hooks, setCursor: [showValues] },
  };
  const plot = new uPlot(options, undefined, place);
  plot.over.setAttribute("role", "img");
  plot.over.setAttribute("aria-label", `Plot of ${title}`);
  makeZoomable(plot, () => timeline().lines.filter((line) => isShown(timeline(), line)));

  let drawn = { timeline: timeline(), points: aligned(timeline()) };
  const update = () => {
    if (drawn.timeline !== timeline()) drawn = { timeline: timeline(), points: aligned(timeline()) };
    const [times, lines] = drawn.points;
    const shown = timeline().lines.map((line) => isShown(timeline(), line));
    section.hidden = isStacked && !isRunShown(timeline().lines[0].run);
    note.textContent = notesOf(timeline());
    showGapKey(gapKey, linesWithGaps(timeline()), shownSpan());
    shown.forEach((isDrawn, number) => (plot.series[number + 1].show = isDrawn));
    if (isStacked) {
      // Each area is filled down to the shown line below it.
      const numbers = shown.flatMap((isDrawn, number) => (isDrawn ? [number + 1] : []));
      plot.delBand(null);
      numbers.slice(1).forEach((number, below) => plot.addBand({ series: [number, numbers[below]] }));
    }
    plot.setData([times, ...(isStacked ? stacked(lines, shown) : lines)]);
    showValues(plot);
  };
  return { plot, section, update };
};
