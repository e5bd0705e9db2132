// Watches a report load, uses it as a reader would, and writes what it saw into the page.
const found = { errors: [], requests: [], canvas_text: [] };
addEventListener("error", (event) => found.errors.push(event.message ?? "a resource failed"), true);
addEventListener("unhandledrejection", (event) => found.errors.push(String(event.reason)));
addEventListener("securitypolicyviolation", (event) => found.requests.push(event.blockedURI));
const realFillText = CanvasRenderingContext2D.prototype.fillText;
CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
  found.canvas_text.push(text);
  realFillText.call(this, text, ...place);
};

/** How many pixels of a strip of a canvas are clearly blue, as the first line is in both themes. */
function linePixels(canvas, left = 0, width = canvas.width) {
  const { data } = canvas.getContext("2d").getImageData(left, 0, width, canvas.height);
  return data.filter((_, at) => at % 4 === 0 && data[at + 3] > 100 && data[at + 2] > data[at] + 100).length;
}

async function inspect() {
  const settle = () => new Promise((done) => setTimeout(done, 100));
  const all = (selector) => [...document.querySelectorAll(selector)];
  await settle();
  found.titles = all("h3").map((title) => title.textContent);
  found.cells = all(".file td").map((cell) => cell.textContent);
  const side = (bar) => Math.sign(bar.querySelector("circle").getBoundingClientRect().x - bar.querySelector(".zero").getBoundingClientRect().x);
  found.bars = Object.fromEntries(all(".bars svg").map((bar) => [bar.previousElementSibling.textContent, [bar.getAttribute("class"), side(bar)]]));
  found.bold_elements = all("b").length;
  found.line_pixels = all("canvas").map((canvas) => linePixels(canvas));
  const [first, last] = [timelines[0], timelines.at(-1)];
  found.cpu_line_at_slots = [1, 2, 3, 4, 5, 6, 7].map((slot) => linePixels(last.ctx.canvas, last.valToPos(slot + 0.5, "x", true), 3) > 0);
  const highest = (values) => values.reduce((most, value) => Math.max(most, value ?? 0), 0);
  found.highest_frames = Object.fromEntries(first.series.map((series, number) => [series.label, highest(first.data[number])]).slice(1));

  const box = first.over.getBoundingClientRect();
  const mouse = (type, share) =>
    first.over.dispatchEvent(new MouseEvent(type, { bubbles: true, clientX: box.left + box.width * share, clientY: box.top + 20, movementX: 5 }));
  const spans = () => timelines.map((plot) => [plot.scales.x.min, plot.scales.x.max].map(Math.round));
  for (const [type, share] of [["mouseenter", 0.2], ["mousemove", 0.2], ["mousedown", 0.2], ["mousemove", 0.5], ["mouseup", 0.5]]) mouse(type, share);
  await settle();
  found.zoomed = spans();
  mouse("dblclick", 0.5);
  await settle();
  found.zoomed_out = spans();

  all("#worst tr")[1]?.click();
  await settle();
  found.worst = {
    causes: all("#worst td:first-child").map((cell) => cell.textContent),
    zoomed: timelines.map((plot) => [plot.scales.x.min, plot.scales.x.max].map((at) => Math.round(at * 1000))),
    breakdown: document.querySelector(".breakdown")?.textContent,
  };

  found.backgrounds = [getComputedStyle(document.body).backgroundColor];
  document.getElementById("theme").click();
  await settle();
  found.backgrounds.push(getComputedStyle(document.body).backgroundColor);
  found.requests.push(...performance.getEntriesByType("resource").map((entry) => entry.name));
}

addEventListener("load", async () => {
  await inspect().catch((error) => found.errors.push(String(error)));
  const output = document.body.appendChild(document.createElement("pre"));
  output.id = "found";
  output.textContent = JSON.stringify(found);
});
