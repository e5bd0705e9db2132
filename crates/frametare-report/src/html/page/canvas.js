// What is drawn on a timeline beside its lines: gaps, stalls, markers and the budget.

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

/** @type {(plot: Plot, spans: [number, number, ...unknown[]][], color: string) => void} */
const shade = (plot, spans, color) =>
  paintInside(plot, (ctx) => {
    ctx.fillStyle = themed(color);
    for (const [from_s, to_s] of spans) {
      const [from, to] = [from_s, to_s].map((time) => plot.valToPos(time, "x", true));
      ctx.fillRect(from, plot.bbox.top, Math.max(2 * uPlot.pxRatio, to - from), plot.bbox.height);
    }
  });

const shownStalls = () => state.data.stalls.filter((stall) => isRunShown(stall[3]));

/** @type {(plot: Plot, timeline: Timeline) => void} */
const drawBackground = (plot, timeline) => {
  const lines = timeline.lines.filter((line) => isShown(timeline, line));
  shade(plot, lines.slice(0, timeline.stacked ? 1 : undefined).flatMap((line) => line.gaps), "--gap");
  shade(plot, shownStalls(), "--stall");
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
