// The table of the worst frames. A row zooms the plots to its frame, and shows where its time went.

function showBreakdown(place, frame) {
  place.replaceChildren();
  const bar = add(place, "div", "", "stack");
  const legend = add(place, "p", "", "note");
  frame.parts.forEach(([name, ms], part) => {
    const color = part === 0 ? "var(--faint)" : lineColor({ color: part - 1 });
    Object.assign(add(bar, "span").style, { flexGrow: ms / frame.total_ms, background: color });
    add(legend, "span", "■ ").style.color = color;
    add(legend, "span", `${name} ${short(ms)} ms\u2003`);
  });
  if (frame.invalidations === null) return;
  const views = frame.views.map(([name, ms]) => `${name} ${short(ms)} ms`).join(", ");
  const input = frame.input_ms === null ? "" : ` From input to present: ${short(frame.input_ms)} ms.`;
  add(place, "p", `Views by their own time: ${views || "none over 0.5 ms"}. Invalidations: ${frame.invalidations}.${input}`, "note");
}

function addWorstFrames(section, frames) {
  add(section, "h3", "The worst frames");
  add(section, "p", "Choose one to zoom the plots to it.", "note");
  const table = add(add(section, "div", "", "scroll"), "table");
  const breakdown = add(section, "div", "", "breakdown");
  const addRow = (tag, cells) => {
    const row = add(table, "tr");
    cells.forEach((cell, column) => add(row, tag, cell, column < 2 ? "name" : ""));
    return row;
  };
  const parts = [...new Set(frames.flatMap((frame) => frame.parts.map(([name]) => name)))];
  addRow("th", ["cause", "stream", "at", "took", ...parts]);
  for (const frame of frames) {
    const own = new Map(frame.parts);
    const times = [frame.total_ms, ...parts.map((name) => own.get(name))].map((ms) => (ms === undefined ? "-" : `${ms.toFixed(1)} ms`));
    const row = addRow("td", [frame.cause, frame.stream, `${frame.at_s.toFixed(3)} s`, ...times]);
    row.tabIndex = 0;
    row.onclick = () => {
      for (const other of table.rows) other.classList.toggle("chosen", other === row);
      const reach = Math.max(0.25, (2 * frame.total_ms) / 1000);
      zoomAll({ min: Math.max(0, frame.at_s - reach), max: frame.at_s + reach });
      showBreakdown(breakdown, frame);
    };
    row.onkeydown = (event) => event.key === "Enter" && row.click();
  }
}

if (data.worst_frames.length) addWorstFrames(document.getElementById("worst"), data.worst_frames);
