// What is drawn on a timeline: its lines, stalls, markers and the budget.

/** Runs `paint` clipped to the plotting area, in device pixels. @type {(plot: Plot, paint: (ctx: CanvasRenderingContext2D) => void) => void} */
const paintInside = ({ ctx, bbox }, paint) => {
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  ctx.font = `${11 * uPlot.pxRatio}px system-ui, sans-serif`;
  ctx.textAlign = "left";
  ctx.textBaseline = "top";
  ctx.lineWidth = uPlot.pxRatio;
  paint(ctx);
  ctx.restore();
};

/** @type {(ctx: CanvasRenderingContext2D, from: [number, number], to: [number, number]) => void} */
const strokeLine = (ctx, from, to) => {
  ctx.beginPath();
  ctx.moveTo(...from);
  ctx.lineTo(...to);
  ctx.stroke();
};

/** Fills a time, and at least two pixels. @type {(plot: Plot, from_s: number, to_s: number, top?: number, height?: number) => void} */
const fillSpan = (plot, from_s, to_s, top = plot.bbox.top, height = plot.bbox.height) => {
  const [from, to] = [from_s, to_s].map((time) => plot.valToPos(time, "x", true));
  plot.ctx.fillRect(from, top, Math.max(2 * uPlot.pxRatio, to - from), height);
};

const shownStalls = () => state.data.stalls.filter((stall) => isRunShown(stall[3]));

/** @param {Plot} plot */
const drawStalls = (plot) =>
  paintInside(plot, (ctx) => {
    ctx.fillStyle = themed("--stall");
    shownStalls().forEach(([from_s, to_s]) => fillSpan(plot, from_s, to_s));
  });

/**
 * Each value as a step over its own time. It uses the line's own points, since on an axis that several lines share, a
 * break in one of them is lost.
 * @type {(timeline: () => Timeline, line: () => Line) => import("uplot").Series.PathBuilder}
 */
const stepsOf = (timeline, line) => (plot) => {
  const { times, values, thinned } = line();
  const { slotted, budget } = timeline();
  const { left, width } = plot.bbox;
  const stroke = new Path2D();
  /** A path of millions of pixels is not drawn. @param {number} time */
  const xOf = (time) => Math.max(left - 9, Math.min(left + width + 9, plot.valToPos(time, "x", true)));
  const [first, last] = indicesWithin(times, /** @type {Span} */ (plot.scales.x));
  let isJoined = false;
  for (let at = Math.max(0, first - 1); at <= last; at++) {
    const value = values[at];
    if (value !== null) {
      // A thinned line lacks the frames between its points.
      const own_s = thinned && !slotted ? times[at] - (budget ? value / 1000 : 0) : -Infinity;
      const [from, to, y] = [xOf(Math.max(times[at - 1] ?? times[at], own_s)), xOf(times[at]), plot.valToPos(value, "y", true)];
      if (isJoined && own_s > times[at - 1]) {
        // The frames in between are drawn as the lowest near them, so that a spike is as wide as it was.
        const lowest = Math.min(...values.slice(Math.max(0, at - 2), at + 2).map((near) => near ?? Infinity));
        for (const x of [xOf(times[at - 1]), from]) stroke.lineTo(x, plot.valToPos(lowest, "y", true));
      }
      if (isJoined) stroke.lineTo(from, y);
      else stroke.moveTo(Math.min(from, to - 2 * uPlot.pxRatio), y);
      stroke.lineTo(to, y);
    }
    isJoined = value !== null;
  }
  return { stroke };
};

/** @param {Plot} plot */
const drawMarkers = (plot) =>
  paintInside(plot, (ctx) => {
    const { left, top, height } = plot.bbox;
    ctx.fillStyle = ctx.strokeStyle = themed("--faint");
    let freeFrom = left;
    for (const [time, name] of state.data.markers.filter((marker) => isRunShown(marker[2]))) {
      const x = Math.round(plot.valToPos(time, "x", true));
      strokeLine(ctx, [x, top], [x, top + height]);
      if (x < freeFrom) continue;
      ctx.fillText(name, x + 4 * uPlot.pxRatio, top + 2 * uPlot.pxRatio);
      freeFrom = x + ctx.measureText(name).width + 8 * uPlot.pxRatio;
    }
  });

/** Its name is in the legend, where it covers nothing. @type {(plot: Plot, level: number) => void} */
const drawBudget = (plot, level) =>
  paintInside(plot, (ctx) => {
    const y = Math.round(plot.valToPos(level, "y", true));
    ctx.strokeStyle = themed("--warning");
    ctx.setLineDash([5 * uPlot.pxRatio, 4 * uPlot.pxRatio]);
    strokeLine(ctx, [plot.bbox.left, y], [plot.bbox.left + plot.bbox.width, y]);
  });
