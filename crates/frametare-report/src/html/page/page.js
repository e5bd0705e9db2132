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
  updateFramePlots(true);
  window.scrollTo(0, scrolled);
}

function updateAll() {
  for (const button of document.querySelectorAll("[data-toggle]")) {
    button.setAttribute("aria-pressed", String(isOn(button.getAttribute("data-toggle") ?? "")));
  }
  for (const part of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-run]"))) {
    const isOff = !isRunShown(Number(part.dataset.run));
    // What is above the plots keeps its place, so that nothing moves under the pointer.
    if (part.tagName === "DETAILS") part.hidden = isOff;
    else part.style.visibility = isOff ? "hidden" : "";
  }
  zoomTo(state.zoom);
}

function fitWidths() {
  for (const { plot, section } of state.views) {
    const width = section.clientWidth || byId("plots").clientWidth;
    if (plot.width !== width) plot.setSize({ width, height: plot.height });
  }
  updateFramePlots();
}

document.addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target);
  const toggle = target.closest("[data-toggle]")?.getAttribute("data-toggle");
  const zoom = target.closest("[data-zoom]")?.getAttribute("data-zoom");
  const frame = /** @type {HTMLElement | null} */ (target.closest("[data-span]"));
  if (toggle) {
    if (!state.toggled.delete(toggle)) state.toggled.add(toggle);
    updateAll();
  } else if (frame) {
    chooseFrame(frame, event);
  } else if (zoom) {
    zoomTo(spanIn(zoom));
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
function drawAsAddressed() {
  state.zoom = readAddress();
  drawAll();
}
drawAsAddressed();
window.addEventListener("hashchange", drawAsAddressed);
window.addEventListener("resize", fitWidths);
