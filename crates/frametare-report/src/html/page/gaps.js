// The times with no value: each kind in its own look, and a key with the reasons.

/** A colour, and the lines of a pattern in a tile of 8 by 8. @type {Record<GapKind, [color: string, lines: number[][]]>} */
const GAP_LOOKS = {
  starting: ["--gap", []],
  idle: ["--idle", [[3, 4, 5, 4]]],
  frozen: ["--stall", [[0, 0, 8, 8], [0, 8, 8, 0]]],
  ended: ["--gap", [[4, 0, 4, 8]]],
  unknown: ["--gap", [[0, 8, 8, 0]]],
};
const LANE_HEIGHT = 9;

/** `ink` is the colour of a line, if the gap is of one among several. @type {(kind: GapKind, ink?: string) => CanvasPattern | string} */
const gapPattern = (kind, ink) => {
  const size = Math.round(8 * uPlot.pxRatio);
  const tile = Object.assign(document.createElement("canvas"), { width: size, height: size });
  const ctx = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  const [color, lines] = GAP_LOOKS[kind];
  ctx.scale(size / 8, size / 8);
  ctx.fillStyle = ink ? faded(ink, 0.25) : themed(color);
  ctx.fillRect(0, 0, 8, 8);
  ctx.strokeStyle = ink ?? faded(themed(kind === "frozen" ? "--bad" : "--faint"), 0.4);
  lines.forEach(([x1, y1, x2, y2]) => strokeLine(ctx, [x1, y1], [x2, y2]));
  return ctx.createPattern(tile, "repeat") ?? ctx.fillStyle;
};

/** The shown lines whose gaps are drawn. A stack's are all in its first. @param {Timeline} timeline */
const linesWithGaps = (timeline) => (timeline.stacked ? timeline.lines.slice(0, 1) : timeline.lines.filter((line) => isShown(timeline, line)));

/** One line's gaps fill the plot. Among several, each line's have a lane at the top, in its colour. @type {(plot: Plot, lines: Line[]) => void} */
const drawGaps = (plot, lines) =>
  paintInside(plot, (ctx) => {
    const { top, height } = plot.bbox;
    const gapped = lines.filter((line) => line.gaps.length);
    const laneHeight = lines.length > 1 ? Math.min(LANE_HEIGHT * uPlot.pxRatio, height / 3 / gapped.length) : height;
    gapped.forEach((line, lane) => {
      for (const kind of new Set(line.gaps.map((gap) => gap[3]))) {
        ctx.fillStyle = gapPattern(kind, lines.length > 1 ? themed(colorOf(line)) : undefined);
        line.gaps.filter((gap) => gap[3] === kind).forEach(([from_s, to_s]) => fillSpan(plot, from_s, to_s, top + lane * laneHeight, laneHeight));
      }
    });
  });

/** Lists the reasons of the gaps that reach into a span. @type {(key: HTMLElement, lines: Line[], span: Span) => void} */
const showGapKey = (key, lines, { min, max }) => {
  key.replaceChildren();
  for (const line of lines) {
    const inView = line.gaps.filter(([from, to]) => from < max && to > min);
    for (const [reason, kind] of new Map(inView.map((gap) => [gap[2], gap[3]]))) {
      const entry = add(key, "span");
      const [width, height] = [20, 12].map((length) => length * uPlot.pxRatio);
      const swatch = Object.assign(entry.appendChild(document.createElement("canvas")), { width, height, style: "width: 20px" });
      const ctx = /** @type {CanvasRenderingContext2D} */ (swatch.getContext("2d"));
      ctx.fillStyle = gapPattern(kind, lines.length > 1 ? themed(colorOf(line)) : undefined);
      ctx.fillRect(0, 0, width, height);
      entry.append(lines.length > 1 ? `${line.label}: ${reason}` : reason);
    }
  }
};
