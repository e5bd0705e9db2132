// A plot over time.

/** @typedef {(number | null | undefined)[]} Values Where a line has no point of its own, its value is undefined. */

/** One time axis for all lines. @type {(timeline: Timeline) => [number[], Values[]]} */
const aligned = (timeline) => {
  const joined = uPlot.join(timeline.lines.map((line) => /** @type {import("uplot").AlignedData} */ ([line.times, line.values])));
  const [times, ...lines] = /** @type {[number[], ...Values[]]} */ (joined);
  if (!timeline.slotted) return [times, lines];
  // A value, or a gap, reaches back over its whole slot.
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

/** A point between two breaks has no line to it, so it gets a dot. @type {import("uplot").Series.Points.Filter} */
const lonePoints = (plot, number) => {
  const points = [...plot.data[number].entries()].filter(([, value]) => value !== undefined);
  return points.filter(([, value], at) => value !== null && points[at - 1]?.[1] == null && points[at + 1]?.[1] == null).map(([index]) => index);
};

/** @param {Timeline} timeline */
function notesOf(timeline) {
  const reasons = new Set(timeline.lines.flatMap((line) => line.gaps.map((gap) => gap[2])));
  return [
    ...timeline.notes,
    reasons.size ? `Grey marks a gap, where ${[...reasons].join(", or ")}.` : "",
    timeline.budget && state.data.stalls.length ? "Red marks a stall of the main thread." : "",
    timeline.lines.some((line) => line.thinned) ? "Thinned: each stretch keeps its highest and lowest value." : "",
  ].join(" ").trim();
}

/** @type {(timeline: Timeline, line: Line) => import("uplot").Series} */
const seriesOf = (timeline, line) => {
  const color = themed(colorOf(line));
  return {
    label: line.label,
    stroke: color,
    fill: timeline.stacked ? faded(color, 0.6) : undefined,
    width: timeline.stacked ? 1 : 1.25,
    dash: line.dashed ? [4, 3] : undefined,
    paths: timeline.slotted ? uPlot.paths.stepped?.({ align: -1, alignGaps: -1 }) : undefined,
    points: { show: false, size: 5, fill: color, filter: timeline.slotted ? undefined : lonePoints },
  };
};

/** @type {(parent: HTMLElement, index: number) => View} */
const addTimeline = (parent, index) => {
  const timeline = () => state.data.timelines[index];
  const { title, unit, budget, stacked: isStacked } = timeline();
  const section = add(parent, "section", "", "plot");
  add(section, "h3", title);
  const place = add(section, "div");
  const { legend, show } = addLegend(section, timeline());
  if (budget) {
    const entry = legend.insertBefore(add(legend, "span", "", "budget"), legend.children[timeline().lines.length]);
    add(entry, "span", "", "swatch dashed").style.cssText = "--color: var(--warning)";
    add(entry, "span", budget[1]);
  }
  const note = add(section, "p", "", "note");

  /** @param {Plot} plot */
  const showValues = (plot) => {
    const left = plot.cursor.left ?? -1;
    const { zoom } = state;
    if (left < 0) return show("", zoom && timeline().slotted ? timeline().lines.map((line) => slotsWithin(timeline(), line, zoom)) : []);
    const time = plot.posToVal(left, "x");
    const reach_s = plot.posToVal(left + 3, "x") - time;
    const stall = shownStalls().find(([from, to]) => from <= time && time <= to);
    const words = timeline().lines.map((line) => (isShown(timeline(), line) ? wordsAt(timeline(), line, time, reach_s) : ""));
    show(`at ${time.toFixed(3)} s${stall ? `, in a stall: ${stall[2]}` : ""}`, words);
  };
  const steps = unit === "bytes" ? { incrs: Array.from({ length: 54 }, (_, power) => 2 ** power) } : {};
  /** @type {import("uplot").Options} */
  const options = {
    width: byId("plots").clientWidth,
    height: index === 0 ? 250 : isStacked ? 190 : 130,
    legend: { show: false },
    scales: {
      x: { time: false, range: () => [shownSpan().min, shownSpan().max] },
      y: { range: (_, min, max) => [Math.min(0, min * 1.15), Math.max(max ?? 0, budget?.[0] ?? 0) * 1.15 || 1] },
    },
    axes: [axis((time) => `${Number(time.toFixed(6))} s`, { size: 26, space: 70 }), axis((value) => withUnit(value, unit), { size: 68, ...steps })],
    series: [{}, ...timeline().lines.map((line) => seriesOf(timeline(), line))],
    cursor: {
      y: false,
      points: { show: false },
      bind: { mousedown: () => null, dblclick: () => null, click: () => null },
      sync: { key: "time", filters: { pub: (type) => type === "mousemove" || type === "mouseleave" } },
    },
    hooks: {
      setCursor: [showValues],
      drawClear: [(plot) => drawBackground(plot, timeline())],
      draw: [drawMarkers, (plot) => budget && drawBudget(plot, budget[0])],
    },
  };
  const plot = new uPlot(options, undefined, place);
  plot.over.setAttribute("role", "img");
  plot.over.setAttribute("aria-label", `Plot of ${title}`);
  makeZoomable(plot);

  let drawn = { timeline: timeline(), points: aligned(timeline()) };
  const update = () => {
    if (drawn.timeline !== timeline()) drawn = { timeline: timeline(), points: aligned(timeline()) };
    const [times, lines] = drawn.points;
    const shown = timeline().lines.map((line) => isShown(timeline(), line));
    section.hidden = isStacked && !isRunShown(timeline().lines[0].run);
    note.textContent = notesOf(timeline());
    shown.forEach((isOn, number) => (plot.series[number + 1].show = isOn));
    if (isStacked) {
      // Each area is filled down to the shown line below it.
      const numbers = shown.flatMap((isOn, number) => (isOn ? [number + 1] : []));
      plot.delBand(null);
      numbers.slice(1).forEach((number, below) => plot.addBand({ series: [number, numbers[below]] }));
    }
    plot.setData([times, ...(isStacked ? stacked(lines, shown) : lines)]);
    showValues(plot);
  };
  return { plot, section, update };
};
