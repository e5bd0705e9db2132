"use strict";
// Keeps the page of a running recording up to date, and sets markers in it.

const POLL_MS = 1000;
/** A recording that has not moved on for this long has a recorder that is stopped or stuck. */
const SILENCE_MS = 5000;
/** A second click within this time is part of a double click. */
const DOUBLE_CLICK_MS = 700;

/** For each state: the word in the tab's title, its class, and what the page says. */
const LIVE_STATES = {
  recording: ["", "", "Recording. The page shows the last 5 minutes."],
  ending: ["Ending", "ended", "The recording is ending."],
  ended: ["Ended", "ended", "The recording has ended. The page now shows all of it, and `frametare report` makes one to keep."],
  silent: ["Not answering", "lost", "The recorder is not answering, and the page is out of date. It may be stopped, or waiting for its disk."],
  gone: ["Recorder gone", "lost", "The recorder was killed, or has failed, and the page lacks the end of the run. `frametare summary` reads what its file has."],
};
const live = {
  /** @type {keyof LIVE_STATES} */
  state: "recording",
  title: document.title,
  length_s: -1,
  movedAt: performance.now(),
  markedAt: -Infinity,
  markedName: "",
  /** When the last click was over. While a button is down, that is yet to come. */
  clickOverAt: 0,
};

const isOver = () => live.state === "ended" || live.state === "gone";

/** @param {keyof LIVE_STATES} name */
function showState(name) {
  if (isOver()) return;
  const [word, className, text] = LIVE_STATES[(live.state = name)];
  document.title = word ? `${word} · ${live.title}` : live.title;
  if (byId("live-state").textContent !== text) Object.assign(byId("live-state"), { className, textContent: text });
  byId("mark").querySelectorAll("input, button").forEach((control) => control.toggleAttribute("disabled", name !== "recording"));
}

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

/** @param {string} html */
function showPage(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  for (const fresh of page.querySelectorAll("[data-live]")) replacePart(byId(fresh.id), fresh);
  const before = layoutOf(state.data);
  state.data = JSON.parse(page.getElementById("data")?.textContent ?? "");
  if (layoutOf(state.data) !== before) return drawAll();
  updateAll();
  updateFramePlots(true);
}

/** A click needs its element until the button is up again, and a selection needs its text. */
const isInUse = () => performance.now() < live.clickOverAt || getSelection()?.toString();

async function refresh() {
  const response = await fetch(".", { cache: "no-store", signal: AbortSignal.timeout(SILENCE_MS) });
  const html = await response.text();
  const length_s = Number(response.headers.get("X-Length-S"));
  if (length_s > live.length_s) live.movedAt = performance.now();
  live.length_s = length_s;
  if (response.ok && !isOver() && !isInUse()) showPage(html);
  if (response.headers.has("X-Ending")) showState("ending");
  else showState(performance.now() - live.movedAt > SILENCE_MS ? "silent" : "recording");
}

async function follow() {
  while (!isOver()) {
    await new Promise((done) => setTimeout(done, POLL_MS));
    // Only `awaitEnd` can tell a recorder that has ended from one that is gone.
    if (!document.hidden && !isOver()) await refresh().catch((error) => error.name === "TimeoutError" && showState("silent"));
  }
}

/** The answer comes as soon as there is one, also in a tab whose timers the browser has slowed. */
async function awaitEnd() {
  try {
    let response;
    do response = await fetch("end", { cache: "no-store" });
    while (response.status === 204);
    if (response.ok) showPage(await response.text());
    showState(response.ok ? "ended" : "gone");
  } catch (error) {
    // This is how fetch says that nobody listens any more.
    if (!(error instanceof TypeError)) throw error;
    showState("gone");
  }
}

byId("mark").onsubmit = async (event) => {
  event.preventDefault();
  const input = /** @type {HTMLInputElement} */ (byId("mark").querySelector("input"));
  const name = input.value.trim();
  if (performance.now() - live.markedAt < DOUBLE_CLICK_MS && ["", live.markedName].includes(name)) return;
  Object.assign(live, { markedAt: Infinity, markedName: name });
  const response = await fetch("mark", { method: "POST", body: name }).catch(() => null);
  byId("marked").textContent = response?.ok ? `Set the marker "${await response.text()}".` : "The marker was not set.";
  if (response?.ok && input.value.trim() === name) input.value = "";
  live.markedAt = performance.now();
};
document.addEventListener("pointerdown", () => (live.clickOverAt = Infinity));
// The click comes after the button is up.
for (const name of ["pointerup", "pointercancel", "blur"]) window.addEventListener(name, () => (live.clickOverAt = performance.now() + 100));
showState("recording");
follow();
awaitEnd();
