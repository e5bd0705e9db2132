// The percentile curve and the histogram of frame times. Both are of the whole run, whatever the zoom.

/**
 * @typedef {object} Chart
 * @property {string} title
 * @property {string} note
 * @property {(all: Distributions) => [number[], ...(number | null)[][]]} data
 * @property {(x: number, index: number, count: number) => string} placeWords
 * @property {string} unit
 * @property {import("uplot").Axis} xAxis
 * @property {(color: string) => import("uplot").Series} style
 */

/** @type {(parent: HTMLElement, chart: Chart) => View} */
const addChart = (parent, chart) => {
  const frames = () => state.data.timelines[0];
  const section = add(parent, "section", "", "plot");
  add(section, "h3", chart.title);
  const place = add(section, "div");
  const { show } = addLegend(section, frames());
  add(section, "p", chart.note, "note");
  /** @param {Plot} plot */
  const showValues = ({ cursor: { idx }, data: [places, ...lines] }) => {
    if (idx == null) return show("", []);
    const words = lines.map(({ [idx]: value }, number) => (value != null && isShown(frames(), frames().lines[number]) ? withUnit(value, chart.unit) : ""));
    show(chart.placeWords(places[idx], idx, places.length), words);
  };
  /** @type {import("uplot").Options} */
  const options = {
    width: place.clientWidth,
    height: 180,
    legend: { show: false },
    padding: [10, 26, 0, 0],
    scales: { x: { time: false, range: (_, min, max) => [0, max + min] }, y: { range: (_, __, max) => [0, max * 1.1 || 1] } },
    axes: [chart.xAxis, axis((value) => withUnit(value, chart.unit), { size: 68 })],
    series: [{}, ...frames().lines.map((line) => ({ ...chart.style(themed(colorOf(line))), points: { show: false } }))],
    cursor: { y: false, points: { show: false }, drag: { x: false, y: false } },
    hooks: { setCursor: [showValues] },
  };
  const plot = new uPlot(options, undefined, place);
  const { over } = plot;
  Object.assign(over, { tabIndex: 0, role: "img", ariaLabel: `Plot of ${chart.title}` });
  over.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const x = step && plot.data[0][(plot.cursor.idx ?? -1) + step];
    if (x !== undefined) plot.setCursor({ left: plot.valToPos(x, "x"), top: 1 });
  };
  const update = () => {
    frames().lines.forEach((line, number) => (plot.series[number + 1].show = isShown(frames(), line)));
    if (state.data.distributions) plot.setData(chart.data(state.data.distributions));
  };
  return { plot, section, update };
};

/** @param {number} nines */
const percentileWords = (nines) => `${short(100 - 100 / 10 ** nines)}%`;

/** @returns {Chart[]} */
const charts = () => [
  {
    title: "Frame time by percentile",
    note: "Of the whole run, whatever the zoom. It ends at the longest frame, or at 99.99%.",
    data: (all) => {
      const count = Math.max(2, ...all.percentiles_ms.map((line) => line.filter((time) => time !== null).length));
      return [all.nines.slice(0, count), ...all.percentiles_ms.map((line) => line.slice(0, count))];
    },
    placeWords: (nines) => `or less, in ${percentileWords(nines)} of frames`,
    unit: "ms",
    xAxis: axis(percentileWords, { size: 26, splits: (_, __, ___, max) => [0, Math.log10(2), 1, 2, 3, 4].filter((nines) => nines <= max) }),
    style: (stroke) => ({ stroke, width: 1.5 }),
  },
  {
    title: "Share of frames by frame time",
    note: "The last bar holds all longer frames.",
    // An empty bin gets no bar, so that a bin with one frame stands out.
    data: (all) => [all.shares[0].map((_, bin) => (bin + 0.5) * all.bin_ms), ...all.shares.map((bars) => bars.map((share) => share || null))],
    placeWords: (middle, bin, bins) => {
      const width = middle / (bin + 0.5);
      return `from ${short(bin * width)} ${bin === bins - 1 ? "ms on" : `to ${short((bin + 1) * width)} ms`}`;
    },
    unit: "percent",
    xAxis: axis((time) => withUnit(time, "ms"), { size: 26, space: 70 }),
    style: (stroke) => ({ stroke, fill: faded(stroke, 0.35), paths: uPlot.paths.bars?.({ size: [0.92, Infinity] }) }),
  },
];
