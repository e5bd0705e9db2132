// Gives each open one of the worst frames a plot of its own, so that the frame, its plot and its stack are in view together.

/** @type {Map<HTMLElement, Plot>} */
const framePlots = new Map();
/** The frame that the timelines were last zoomed to. @type {string | undefined} */
let chosenFrame;

/** @param {string} words */
const spanIn = (words) => {
  const [min, max] = words.split(" ").map(Number);
  return { min, max };
};

/** @param {HTMLElement} place */
function addFramePlot(place) {
  const { span = "", stream } = /** @type {HTMLElement} */ (place.previousElementSibling).dataset;
  const run = Number(place.closest(".worst")?.getAttribute("data-of-run"));
  const timeline = state.data.timelines.find(({ budget }) => budget);
  const line = timeline?.lines.find((line) => line.run === run && line.stream === Number(stream));
  if (!timeline || !line) return;
  const { min, max } = spanIn(span);
  /** @type {import("uplot").Options} */
  const options = {
    ...timelineOptions(timeline, () => [line], () => ({ min: Math.max(min, state.data.from_s), max })),
    width: place.clientWidth,
    height: 130,
    series: [{}, seriesOf(() => timeline, () => line)],
    cursor: { show: false },
  };
  // uPlot takes its size later, and the scroll to the frame needs it now.
  place.style.minHeight = `${options.height}px`;
  framePlots.set(place, new uPlot(options, [line.times, line.values], place));
}

/** With `isStale`, those that are there are made again. */
function updateFramePlots(isStale = false) {
  const open = new Set([...document.querySelectorAll(".frame-plot")].filter((place) => !place.closest("details:not([open]), [hidden]")));
  for (const [place, plot] of framePlots) {
    if (!isStale && open.has(place) && plot.width === place.clientWidth) continue;
    plot.destroy();
    framePlots.delete(place);
  }
  for (const place of /** @type {Set<HTMLElement>} */ (open)) if (!framePlots.has(place)) addFramePlot(place);
}

/** The first click on a frame opens it and zooms to it. Only a second closes it. @type {(summary: HTMLElement, event: Event) => void} */
const chooseFrame = (summary, event) => {
  const details = /** @type {HTMLDetailsElement} */ (summary.parentElement);
  const { span = "" } = summary.dataset;
  event.preventDefault();
  details.open = !details.open || chosenFrame !== span;
  chosenFrame = span;
  const top = summary.getBoundingClientRect().top;
  if (details.open) zoomTo(spanIn(span));
  updateFramePlots();
  // What is above it has changed its height.
  scrollBy(0, summary.getBoundingClientRect().top - top);
  details.scrollIntoView({ block: "nearest" });
};

document.addEventListener("toggle", () => updateFramePlots(), true);
