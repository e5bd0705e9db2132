// The stretch of time that all timelines show, and how mouse, touch and keys change it.

const LEAST_SPAN_S = 0.02;

/** @returns {Span} */
const wholeSpan = () => ({ min: state.data.from_s, max: Math.max(state.data.to_s, state.data.from_s + LEAST_SPAN_S) });
const shownSpan = () => state.zoom ?? wholeSpan();

/** @param {Span | null} span `null` shows all. */
function zoomTo(span) {
  const whole = wholeSpan();
  const length = span ? Math.max(LEAST_SPAN_S, span.max - span.min) : Infinity;
  const min = Math.max(whole.min, Math.min(span?.min ?? 0, whole.max - length));
  state.zoom = length < whole.max - whole.min ? { min, max: min + length } : null;
  state.views.forEach((view) => view.update());
  state.onZoom.forEach((update) => update());
  showStretch();
}

/** @type {(factor: number, shift?: number) => void} */
const zoomBy = (factor, shift = 0) => {
  const { min, max } = shownSpan();
  const [middle, reach] = [(min + max) / 2 + shift * (max - min), (factor * (max - min)) / 2];
  zoomTo({ min: middle - reach, max: middle + reach });
};

function showStretch() {
  const { zoom, data } = state;
  const [first] = data.timelines;
  byId("stretch").hidden = !zoom || !first;
  if (!zoom || !first) return;
  const figures = first.lines
    .filter((line) => isShown(first, line))
    .map((line) => [line.label, first.budget ? framesWithin(line, zoom) : slotsWithin(first, line, zoom)])
    .filter(([, words]) => words)
    .map(([label, words]) => (first.lines.length > 1 ? `\n${label}: ${words}.` : ` ${words}.`));
  byId("stretch").textContent = `From ${zoom.min.toFixed(2)} s to ${zoom.max.toFixed(2)} s:${figures.join("")}`;
}

/** @type {Record<string, () => void>} */
const ZOOM_KEYS = {
  "+": () => zoomBy(0.5),
  "=": () => zoomBy(0.5),
  "-": () => zoomBy(2),
  ArrowLeft: () => zoomBy(1, -0.25),
  ArrowRight: () => zoomBy(1, 0.25),
  Escape: () => zoomTo(null),
};

/** uPlot's own drag knows only the mouse. @param {Plot} plot */
function makeZoomable(plot) {
  const { over } = plot;
  /** @type {number | null} */
  let start = null;
  /** @param {PointerEvent} event */
  const place = (event) => Math.max(0, Math.min(over.clientWidth, event.clientX - over.getBoundingClientRect().left));
  /** @type {(from: number, to: number) => void} */
  const select = (from, to) => plot.setSelect({ left: Math.min(from, to), top: 0, width: Math.abs(to - from), height: over.clientHeight }, false);
  const cancel = () => {
    start = null;
    select(0, 0);
  };
  over.onpointerdown = (event) => {
    if (event.button !== 0) return;
    start = place(event);
    over.setPointerCapture(event.pointerId);
    plot.setCursor({ left: start, top: event.offsetY });
  };
  over.onpointermove = (event) => start !== null && select(start, place(event));
  over.onpointercancel = cancel;
  over.onpointerup = (event) => {
    const { left, width } = plot.select;
    const isDrag = start !== null && Math.abs(place(event) - start) > 5;
    cancel();
    if (isDrag) zoomTo({ min: plot.posToVal(left, "x"), max: plot.posToVal(left + width, "x") });
  };
  over.ondblclick = () => zoomTo(null);
  over.tabIndex = 0;
  over.onkeydown = (event) => {
    if (!Object.hasOwn(ZOOM_KEYS, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    ZOOM_KEYS[event.key]();
  };
}
