"use strict";
// Users' text reaches the page only through textContent and fillText.
const data = JSON.parse(document.getElementById("data").textContent);
const container = document.getElementById("plots");
const wholeSpan = { min: 0, max: data.duration_s || 1 };
let span = wholeSpan;
let timelines = [];
let histogram = null;

const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
const lineColor = (line) => {
  const colors = themed("--lines").split(/\s+/);
  return colors[line.color % colors.length];
};
const short = (number) => String(Number(number.toPrecision(4)));

function add(parent, tag, text, className) {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text ?? "";
  if (className) element.className = className;
  return element;
}

function withUnit(value, unit) {
  if (unit === "bytes") {
    const power = Math.min(3, Math.floor(Math.log2(Math.max(1, Math.abs(value))) / 10));
    return `${short(value / 1024 ** power)} ${["B", "KiB", "MiB", "GiB"][power]}`;
  }
  return short(value) + ({ percent: "%", ms: " ms", fps: " fps" }[unit] ?? "");
}

function axis(label, more) {
  const rule = { stroke: themed("--rule"), width: 1 };
  const values = (_, ticks) => ticks.map(label);
  return { stroke: themed("--faint"), grid: rule, ticks: { ...rule, size: 4 }, values, ...more };
}

/** Runs `paint` clipped to the plotting area, with a small font and in device pixels. */
function paintInside(plot, paint) {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  ctx.font = `${11 * uPlot.pxRatio}px system-ui, sans-serif`;
  ctx.fillStyle = ctx.strokeStyle = themed("--faint");
  ctx.lineWidth = uPlot.pxRatio;
  paint(ctx, bbox, uPlot.pxRatio);
  ctx.restore();
}

function stroke(ctx, x0, y0, x1, y1) {
  ctx.beginPath();
  ctx.moveTo(x0, y0);
  ctx.lineTo(x1, y1);
  ctx.stroke();
}

function drawGaps(plot, timeline) {
  paintInside(plot, (ctx, box, ratio) => {
    ctx.fillStyle = themed("--gap");
    timeline.lines.forEach((line, number) => {
      if (!plot.series[number + 1].show) return;
      line.values.forEach((value, index) => {
        if (value !== null || index === 0) return;
        const [from, to] = [index - 1, index].map((at) => plot.valToPos(line.times[at], "x", true));
        ctx.fillRect(from, box.top, Math.max(ratio, to - from), box.height);
      });
    });
  });
}

function drawMarkers(plot) {
  paintInside(plot, (ctx, box, ratio) => {
    ctx.textAlign = "left";
    ctx.textBaseline = "top";
    let freeFrom = box.left;
    for (const [time, name] of data.markers) {
      const x = Math.round(plot.valToPos(time, "x", true));
      stroke(ctx, x, box.top, x, box.top + box.height);
      if (x < freeFrom) continue;
      ctx.fillText(name, x + 4 * ratio, box.top + 2 * ratio);
      freeFrom = x + ctx.measureText(name).width + 8 * ratio;
    }
  });
}

function drawBudget(plot, [level, name]) {
  paintInside(plot, (ctx, box, ratio) => {
    const y = Math.round(plot.valToPos(level, "y", true));
    ctx.fillStyle = ctx.strokeStyle = themed("--warning");
    ctx.setLineDash([5 * ratio, 4 * ratio]);
    stroke(ctx, box.left, y, box.left + box.width, y);
    ctx.textAlign = "right";
    ctx.textBaseline = "top";
    // An outline keeps it readable where a line runs through it.
    ctx.setLineDash([]);
    ctx.lineWidth = 4 * ratio;
    ctx.strokeStyle = themed("--page");
    const place = [box.left + box.width - 4 * ratio, y + 4 * ratio];
    ctx.strokeText(name, ...place);
    ctx.fillText(name, ...place);
  });
}

function zoomAll(newSpan) {
  span = newSpan;
  for (const plot of timelines) plot.setScale("x", span);
}

function zoomToSelection(plot) {
  const { left, width } = plot.select;
  plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  if (width > 3) zoomAll({ min: plot.posToVal(left, "x"), max: plot.posToVal(left + width, "x") });
}

/** One time axis for all lines. Where a line has no point of its own, its value is undefined. */
function aligned(timeline) {
  const [times, ...lines] = uPlot.join(timeline.lines.map((line) => [line.times, line.values]));
  if (timeline.slotted) {
    // A value, or a gap, reaches back over its whole slot.
    for (const values of lines) {
      for (let at = times.length - 2; at >= 0; at--) if (values[at] === undefined) values[at] = values[at + 1];
    }
  }
  return [times, ...lines];
}

/** Each shown line on top of those before it. Above a line with no value, the height is unknown too. */
function stacked([times, ...lines], isShown) {
  let below = times.map(() => 0);
  const onTop = (values) => (below = values.map((value, at) => (value == null || below[at] == null ? null : below[at] + value)));
  return [times, ...lines.map((values, number) => (isShown(number) ? onTop(values) : values))];
}

/** The value that a line has at or just before the cursor. */
function valueAt(values, index, timeline) {
  if (index === null) return "";
  while (!timeline.slotted && values[index] === undefined && index > 0) index--;
  if (values[index] === undefined) return "";
  return values[index] === null ? "missing" : withUnit(values[index], timeline.unit);
}

function addTimeline(timeline, height) {
  const section = add(container, "section");
  add(section, "h3", timeline.title);
  const notes = [...timeline.notes];
  if (timeline.lines.some((line) => line.thinned)) notes.push("Thinned: each stretch keeps its highest and lowest value.");
  if (timeline.lines.some((line) => line.values.slice(1).includes(null))) notes.push("Shaded: no value.");
  if (notes.length) add(section, "p", notes.join(" "), "note");

  const byteSteps = Array.from({ length: 54 }, (_, power) => 2 ** power);
  const top = (max) => Math.max(max ?? 0, timeline.budget?.[0] ?? 0) * 1.15 || 1;
  const own = aligned(timeline);
  // Each area is filled down to the shown line below it.
  const restack = (plot) => {
    const shown = timeline.lines.map((_, line) => line + 1).filter((number) => plot.series[number].show);
    plot.delBand(null);
    shown.slice(1).forEach((number, place) => plot.addBand({ series: [number, shown[place]] }));
    plot.setData(stacked(own, (line) => shown.includes(line + 1)));
  };
  const series = timeline.lines.map((line) => ({
    label: line.label,
    stroke: lineColor(line),
    fill: timeline.stacked ? `${lineColor(line)}66` : undefined,
    width: 1.25,
    paths: timeline.slotted ? uPlot.paths.stepped({ align: -1, alignGaps: -1 }) : undefined,
    points: { show: timeline.slotted ? false : undefined },
    value: (_, __, number, index) => valueAt(own[number], index, timeline),
  }));
  const options = {
    width: container.clientWidth,
    height,
    scales: { x: { time: false, range: () => [span.min, span.max] }, y: { range: (_, min, max) => [Math.min(0, min * 1.15), top(max)] } },
    axes: [
      axis((time) => `${Number(time.toFixed(6))} s`, { size: 26, space: 70 }),
      axis((value) => withUnit(value, timeline.unit), { size: 72, ...(timeline.unit === "bytes" && { incrs: byteSteps }) }),
    ],
    series: [{ label: "time", value: (_, time) => (time === null ? "" : `${time.toFixed(3)} s`) }, ...series],
    cursor: { drag: { x: true, y: false, setScale: false }, sync: { key: "time", filters: { pub: (type) => type === "mousemove" || type === "mouseleave" } }, bind: { dblclick: () => () => zoomAll(wholeSpan) } },
    hooks: {
      setSelect: [zoomToSelection],
      setSeries: timeline.stacked ? [restack] : [],
      drawClear: [(plot) => drawGaps(plot, timeline)],
      draw: [drawMarkers, (plot) => timeline.budget && drawBudget(plot, timeline.budget)],
    },
  };
  timelines.push(new uPlot(options, own, section));
  if (timeline.stacked) restack(timelines.at(-1));
}

function addHistogram({ bin_ms, shares }, lines) {
  const section = add(container, "section");
  add(section, "h3", "Frame times, as a share of all frames");
  const bins = shares[0].length;
  const middles = shares[0].map((_, bin) => (bin + 0.5) * bin_ms);
  const binName = (_, middle, __, bin) =>
    middle === null ? "" : bin === bins - 1 ? `${short(bin * bin_ms)} ms and more` : `${short(bin * bin_ms)} to ${short((bin + 1) * bin_ms)} ms`;
  const series = lines.map((line) => ({
    label: line.label,
    stroke: lineColor(line),
    fill: `${lineColor(line)}55`,
    paths: uPlot.paths.bars({ size: [0.92, Infinity] }),
    points: { show: false },
    value: (_, share) => (share === null ? "" : `${short(share)}%`),
  }));
  const options = {
    width: container.clientWidth,
    height: 160,
    scales: { x: { time: false, range: [0, bins * bin_ms] }, y: { range: (_, __, max) => [0, max * 1.1 || 1] } },
    axes: [axis((time) => withUnit(time, "ms"), { size: 26, space: 70 }), axis((share) => withUnit(share, "percent"), { size: 72 })],
    series: [{ label: "frame time", value: binName }, ...series],
    cursor: { drag: { x: false, y: false } },
  };
  // An empty bin gets no bar, so that a bin with one frame stands out.
  histogram = new uPlot(options, [middles, ...shares.map((bars) => bars.map((share) => share || null))], section);
  add(section, "p", "The last bar holds all longer frames.", "note");
}

function drawAll() {
  for (const plot of [...timelines, histogram]) plot?.destroy();
  container.replaceChildren();
  timelines = [];
  data.timelines.forEach((timeline, index) => {
    const isFrameTime = index === 0 && data.histogram;
    addTimeline(timeline, isFrameTime || timeline.stacked ? 230 : 140);
    if (isFrameTime) addHistogram(data.histogram, timeline.lines);
  });
  if (!timelines.length) add(container, "p", "There is nothing to plot: the recording has no frames and no values.");
}

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  const scrolled = window.scrollY;
  drawAll();
  window.scrollTo(0, scrolled);
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
document.getElementById("theme").addEventListener("click", () => setTheme(document.documentElement.dataset.theme !== "dark"));
setTheme(prefersDark.matches);
new ResizeObserver(() => {
  for (const plot of [...timelines, histogram]) {
    if (plot && plot.width !== container.clientWidth) plot.setSize({ width: container.clientWidth, height: plot.height });
  }
}).observe(container);
