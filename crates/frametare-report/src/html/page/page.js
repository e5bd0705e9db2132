// Puts the plots on the page, and answers the reader's clicks.

function drawAll() {
  const scrolled = window.scrollY;
  state.views.forEach(({ plot }) => plot.destroy());
  for (const id of ["first-plot", "distributions", "plots", "folded-plots"]) byId(id).replaceChildren();
  const { timelines, distributions } = state.data;
  state.views = timelines.map((timeline, index) => addTimeline(byId(timeline.folded ? "folded-plots" : index ? "plots" : "first-plot"), index));
  if (distributions) state.views.push(...charts().map((chart) => addChart(byId("distributions"), chart)));
  byId("more-plots").hidden = !timelines.some((timeline) => timeline.folded);
  for (const id of ["zoom-in", "zoom-out", "zoom-all", "help"]) byId(id).hidden = timelines.every((timeline) => timeline.folded);
  fitWidths();
  updateAll();
  window.scrollTo(0, scrolled);
}

function updateAll() {
  for (const button of document.querySelectorAll("[data-toggle]")) {
    button.setAttribute("aria-pressed", String(!state.hidden.has(button.getAttribute("data-toggle") ?? "")));
  }
  for (const part of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-run]"))) {
    const isOff = !isRunShown(Number(part.dataset.run));
    // A hidden cell keeps its place, so that the table's columns stay.
    if (part.tagName === "TD") part.style.visibility = isOff ? "hidden" : "";
    else part.hidden = isOff;
  }
  zoomTo(state.zoom);
}

function fitWidths() {
  for (const { plot, section } of state.views) {
    const width = section.clientWidth || byId("plots").clientWidth;
    if (plot.width !== width) plot.setSize({ width, height: plot.height });
  }
}

document.addEventListener("click", ({ target }) => {
  const toggle = /** @type {Element} */ (target).closest("[data-toggle]")?.getAttribute("data-toggle");
  const zoom = /** @type {Element} */ (target).closest("[data-zoom]")?.getAttribute("data-zoom");
  if (toggle) {
    if (!state.hidden.delete(toggle)) state.hidden.add(toggle);
    updateAll();
  } else if (zoom) {
    const [min, max] = zoom.split(" ").map(Number);
    zoomTo({ min, max });
    byId("first-plot").scrollIntoView({ block: "nearest" });
  }
});
byId("zoom-in").onclick = () => zoomBy(0.5);
byId("zoom-out").onclick = () => zoomBy(2);
byId("zoom-all").onclick = () => zoomTo(null);

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = drawAll;
byId("theme").onclick = () => {
  const { dataset } = document.documentElement;
  dataset.theme = (dataset.theme ? dataset.theme === "dark" : prefersDark.matches) ? "light" : "dark";
  drawAll();
};
drawAll();
window.addEventListener("resize", fitWidths);
