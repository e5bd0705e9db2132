"use strict";
// Keeps the page of a running recording up to date, and sets markers in it.

const POLL_MS = 1000;

/** What decides which plots and legends there are. @param {PageData} data */
const layoutOf = (data) => JSON.stringify(data.timelines.map(({ title, lines, budget }) => [title, lines.map((line) => line.label), budget]));

/** Keeps what the reader has opened and focused. @type {(part: Element, fresh: Element) => void} */
const replacePart = (part, fresh) => {
  /** @param {Element} element */
  const nameOf = (element) => element.querySelector("summary")?.textContent;
  const isOpen = new Map([...part.querySelectorAll("details")].map((details) => [nameOf(details), details.open]));
  fresh.querySelectorAll("details").forEach((details) => (details.open = isOpen.get(nameOf(details)) ?? details.open));
  if (part.innerHTML === fresh.innerHTML) return;
  const focusable = () => /** @type {HTMLElement[]} */ ([...part.querySelectorAll("button, summary, [tabindex]")]);
  const focused = focusable().findIndex((element) => element === document.activeElement);
  part.replaceChildren(...fresh.childNodes);
  focusable()[focused]?.focus({ preventScroll: true });
};

async function refresh() {
  const response = await fetch(location.href, { cache: "no-store" });
  if (!response.ok) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const fresh of page.querySelectorAll("[data-live]")) replacePart(byId(fresh.id), fresh);
  const before = layoutOf(state.data);
  state.data = JSON.parse(page.getElementById("data")?.textContent ?? "");
  if (layoutOf(state.data) === before) updateAll();
  else drawAll();
}

function showEnd() {
  byId("live-state").textContent = "The recording has ended. `frametare report` makes the page of all of it.";
  byId("mark").querySelectorAll("input, button").forEach((control) => control.setAttribute("disabled", ""));
}

async function follow() {
  try {
    for (;;) {
      await new Promise((done) => setTimeout(done, POLL_MS));
      if (!document.hidden) await refresh();
    }
  } catch (error) {
    // This is how fetch says that nobody listens any more.
    if (!(error instanceof TypeError)) throw error;
    showEnd();
  }
}

byId("mark").onsubmit = (event) => {
  event.preventDefault();
  const input = /** @type {HTMLInputElement} */ (byId("mark").querySelector("input"));
  const name = input.value.trim() || `marker ${state.data.markers.length + 1}`;
  fetch("mark", { method: "POST", body: name }).then((response) => {
    byId("live-state").textContent = response.ok ? `Set the marker "${name}".` : "The marker was not set. Try again.";
    if (response.ok) input.value = "";
  }, showEnd);
};
byId("live-state").textContent = "Recording. The page shows the last 5 minutes.";
follow();
