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
  writeAddress();
}

/** Moves by a share of what is shown. @param {number} share */
const panBy = (share) => {
  const { min, max } = shownSpan();
  zoomTo({ min: min + share * (max - min), max: max + share * (max - min) });
};

/** The longest frame in view, if it stands out. @returns {number | undefined} */
const hitchInView = () => {
  const [first] = state.data.timelines;
  const lines = first?.budget ? first.lines.filter((line) => isShown(first, line)) : [];
  const peak = peakWithin(lines, shownSpan());
  const times_ms = Float64Array.from(lines.flatMap((line) => line.values.filter((value) => value !== null))).sort();
  return peak && peak.value > 2 * times_ms[times_ms.length >> 1] ? peak.at_s : undefined;
};

/** Zooming in goes to `middle`, or else to the hitch in view. @type {(factor: number, middle?: number) => void} */
const zoomBy = (factor, middle) => {
  const { min, max } = shownSpan();
  const reach = (factor * (max - min)) / 2;
  middle ??= (factor < 1 ? hitchInView() : undefined) ?? (min + max) / 2;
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

/** The arrow keys cross a plot in so many steps. */
const READING_STEPS = 40;

/**
 * Moves the cursor a step, to the highest value in that step, so that no spike is passed over.
 * @type {(plot: Plot, lines: Line[], from_s: number | undefined, direction: number) => number}
 */
const readNext = (plot, lines, from_s, direction) => {
  const { min, max } = shownSpan();
  const step_s = (max - min) / READING_STEPS;
  const whole = wholeSpan();
  const wanted_s = from_s === undefined ? (direction > 0 ? min + step_s / 2 : max - step_s / 2) : from_s + direction * step_s;
  const middle_s = Math.max(whole.min + step_s / 2, Math.min(whole.max - step_s / 2, wanted_s));
  if (middle_s < min || middle_s > max) panBy(direction / 4);
  const at_s = peakWithin(lines, { min: middle_s - step_s / 2, max: middle_s + step_s / 2 })?.at_s ?? middle_s;
  // A plot takes a new zoom only once this handler has returned.
  queueMicrotask(() => plot.setCursor({ left: plot.valToPos(at_s, "x"), top: 1 }));
  return middle_s;
};

/** uPlot's own drag knows only the mouse. @type {(plot: Plot, shownLines: () => Line[]) => void} */
function makeZoomable(plot, shownLines) {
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
  /** Where the arrow keys have got to. @type {number | undefined} */
  let read_s;
  const stopReading = () => {
    read_s = undefined;
    plot.setCursor({ left: -10, top: -10 });
  };
  over.onblur = stopReading;
  over.onkeydown = (event) => {
    /** @param {number} factor */
    const zoom = (factor) => {
      zoomBy(factor, read_s === undefined ? undefined : plot.posToVal(plot.cursor.left ?? 0, "x"));
      stopReading();
    };
    /** @param {number} direction */
    const step = (direction) => {
      if (!event.shiftKey) return (read_s = readNext(plot, shownLines(), read_s, direction));
      panBy(direction / 4);
      stopReading();
    };
    /** @type {Record<string, () => unknown>} */
    const actions = {
      "+": () => zoom(0.5),
      "=": () => zoom(0.5),
      "-": () => zoom(2),
      Escape: () => zoom(Infinity),
      ArrowLeft: () => step(-1),
      ArrowRight: () => step(1),
    };
    if (!Object.hasOwn(actions, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
  };
}
