// Reads values out of lines, and puts them into words.

/** @param {number} number */
const short = (number) => String(Number(number.toPrecision(4)));

/** @type {(value: number, unit: string) => string} */
const withUnit = (value, unit) => {
  if (unit === "bytes") {
    const power = Math.min(3, Math.floor(Math.log2(Math.max(1, Math.abs(value))) / 10));
    return `${short(value / 1024 ** power)} ${["B", "KiB", "MiB", "GiB"][power]}`;
  }
  if (unit === "ms" && value >= 10) return `${Number(value.toFixed(1))} ms`;
  return short(value) + ({ percent: "%", ms: " ms", fps: " fps" }[unit] ?? "");
};

/** The index of the first time that is `time` or later. @type {(times: number[], time: number) => number} */
const indexFrom = (times, time) => {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] < time) low = middle + 1;
    else high = middle;
  }
  return low;
};

/** The first and the last index of the values that reach into a span. @type {(times: number[], span: Span) => [number, number]} */
const indicesWithin = (times, { min, max }) => [indexFrom(times, min), Math.min(times.length - 1, indexFrom(times, max))];

/** The highest value of these lines that reaches into a span, and the middle of its time. @type {(lines: Line[], span: Span) => {value: number, at_s: number} | null} */
const peakWithin = (lines, span) => {
  let peak = null;
  for (const { times, values, thinned } of lines) {
    const [first, last] = indicesWithin(times, span);
    for (let at = first; at <= last; at++) {
      const value = values[at];
      const from_s = thinned ? times[at] : (times[at - 1] ?? times[at]);
      if (value === null || from_s > span.max || (peak && peak.value >= value)) continue;
      peak = { value, at_s: (Math.max(from_s, span.min) + Math.min(times[at], span.max)) / 2 };
    }
  }
  return peak;
};

/**
 * What a line has at a moment. A frame within `reach_s` counts, and of several the highest, as the eye sees it.
 * @type {(timeline: Timeline, line: Line, time: number, reach_s: number) => string}
 */
const wordsAt = (timeline, { times, values, gaps, thinned }, time, reach_s) => {
  const near = timeline.slotted ? [] : values.slice(indexFrom(times, time - reach_s), indexFrom(times, time + reach_s));
  const highest = near.reduce((/** @type {number} */ most, value) => Math.max(most, value ?? -Infinity), -Infinity);
  if (highest > -Infinity) return withUnit(highest, timeline.unit);
  const gap = gaps.find(([from, to]) => from < time && time < to);
  // A slot, like a frame, ends at its point.
  const next = indexFrom(times, time);
  const isInLine = next > 0 && next < times.length;
  const value = isInLine && !(gap && thinned) ? values[next] : null;
  if (value !== null && thinned && !timeline.slotted && time < times[next] - value / 1000) return "thinned out";
  if (value !== null) return withUnit(value, timeline.unit) + (gap ? `: ${gap[2]}` : "");
  return gap?.[2] ?? (isInLine ? "no value" : "");
};

/** Words for the time in a span that its frames' figures leave out. @type {(line: Line, span: Span) => string} */
const uncovered = ({ gaps }, { min, max }) => {
  const within = gaps.filter(([from, to, , kind]) => from < max && to > min && (kind === "unknown" || kind === "idle"));
  const length_s = within.reduce((total, [from, to]) => total + Math.min(to, max) - Math.max(from, min), 0);
  return within.length ? `. ${length_s.toFixed(2)} s have no frames: ${[...new Set(within.map((gap) => gap[2]))].join("; ")}` : "";
};

/** The figures of a line of frame times within a span. @type {(line: Line, span: Span) => string} */
const framesWithin = (line, { min, max }) => {
  const within = line.values.slice(indexFrom(line.times, min), indexFrom(line.times, max + 1e-7));
  const sorted = within.filter((value) => value !== null).sort((one, other) => one - other);
  if (!sorted.length) {
    const next = indexFrom(line.times, max);
    const time_ms = line.values[next] ?? 0;
    if (line.times[next] - time_ms / 1000 < max) return `part of one frame of ${withUnit(time_ms, "ms")}`;
    const gap = line.gaps.find(([from, to]) => from < max && to > min);
    return gap ? `no frames, since ${gap[2]}` : line.thinned && next < line.times.length ? "the line is thinned here; report --from --to has every frame" : "no frames";
  }
  /** @param {number[]} numbers */
  const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
  /** @type {(count: number, total_ms: number) => string} */
  const speed = (count, total_ms) => (line.gives_fps ? `${((1000 * count) / total_ms).toFixed(1)} fps` : `mean ${withUnit(total_ms / count, "ms")}`);
  const longest = `longest ${withUnit(sorted[sorted.length - 1], "ms")}`;
  if (line.thinned) {
    const stretches = line.totals ?? [];
    const ends = stretches.map(([end]) => end);
    const touched = stretches.slice(indexFrom(ends, min), indexFrom(ends, max) + 1);
    const [count, total_ms] = [1, 2].map((column) => sum(touched.map((it) => it[column])));
    // The stretch's longest frame may lie outside the span.
    const hasLongest = sorted[sorted.length - 1] >= total_ms / count;
    return `about ${speed(count, total_ms)}${hasLongest ? `, ${longest}` : ""}${uncovered(line, { min, max })}. This is approximate, since the line is thinned; report --from --to gives exact figures`;
  }
  const slowest = sorted.slice(-Math.ceil(sorted.length / 100));
  const low = line.gives_fps ? `, 1% low ${speed(slowest.length, sum(slowest))}` : "";
  const p99 = withUnit(sorted[Math.ceil((sorted.length * 99) / 100) - 1], "ms");
  return `${sorted.length} ${sorted.length === 1 ? "frame" : "frames"}, ${speed(sorted.length, sum(sorted))}${low}, p99 ${p99}, ${longest}${uncovered(line, { min, max })}`;
};

/** The mean of a metric's slots that lie wholly within a span. @type {(timeline: Timeline, line: Line, span: Span) => string} */
const slotsWithin = (timeline, { times, values, thinned }, { min, max }) => {
  const within = values.slice(indexFrom(times, min) + 1, indexFrom(times, max + 1e-7)).filter((value) => value !== null);
  if (!within.length) return "";
  const mean = within.reduce((total, value) => total + value, 0) / within.length;
  return `mean ${thinned ? "about " : ""}${withUnit(mean, timeline.unit)}`;
};
