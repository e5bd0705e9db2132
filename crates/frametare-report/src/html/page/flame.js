// The flame graph of a profile. It shows the stretch of time that the plots are zoomed to.

const FLAME_ROW_PX = 20;
/** A box with less of the width is not drawn. */
const LEAST_BOX_SHARE = 0.002;
const FLAME_HELP = "Click a box to widen it, and the top one to go back. The arrows move between boxes, Enter widens, Escape goes back, and / searches.";

/** The stretches that the zoom covers, and their samples as a tree. @param {Flame} flame */
function flameTree(flame) {
  const { min, max } = shownSpan();
  const { edges_s } = flame;
  const overlapping = flame.frames.map((_, index) => index).filter((index) => edges_s[index] < max && edges_s[index + 1] > min);
  /** @param {number} index */
  const isMostlyIn = (index) => Math.min(max, edges_s[index + 1]) - Math.max(min, edges_s[index]) >= (edges_s[index + 1] - edges_s[index]) / 2;
  const stretches = overlapping.some(isMostlyIn) ? overlapping.filter(isMostlyIn) : overlapping;

  /** @type {Map<string, FlameBox>} */
  const boxes = new Map();
  /** @type {(key: string, parent: FlameBox | null, name: string, place: string, kind: FlameBox["kind"]) => FlameBox} */
  const addBox = (key, parent, name, place, kind) => {
    const box = { key, parent, name, place, kind, ms: 0, children: [] };
    parent?.children.push(box);
    boxes.set(key, box);
    return box;
  };
  const root = addBox("", null, "all threads", "", "thread");
  /** @type {(thread: number, node: number | null) => FlameBox} */
  const boxOf = (thread, node) => {
    const key = `${thread} ${node}`;
    if (node === null) return boxes.get(key) ?? addBox(key, root, flame.threads[thread], "", "thread");
    const [caller, number] = flame.nodes[node];
    const [name, place, isOwn] = flame.functions[number];
    return boxes.get(key) ?? addBox(key, boxOf(thread, caller), name, place, isOwn ? "own" : "library");
  };
  for (const [unit_us, times] of stretches.map((index) => flame.times[index])) {
    for (let at = 0, node = 0; at < times.length; at += 3) boxOf(times[at], (node += times[at + 1])).ms += (times[at + 2] * unit_us) / 1000;
  }
  // A box comes after its parent.
  for (const box of [...boxes.values()].reverse()) if (box.parent) box.parent.ms += box.ms;
  boxes.forEach((box) => box.children.sort((one, other) => other.ms - one.ms));
  const frames = stretches.reduce((sum, index) => sum + flame.frames[index], 0);
  return { root, boxes, frames, from_s: edges_s[stretches[0]] ?? min, to_s: edges_s[stretches[stretches.length - 1] + 1] ?? max };
}

/** A library's calls within itself are one box, unless the reader asks for them. @type {(box: FlameBox, showsLibraries: boolean) => FlameBox[]} */
const shownChildren = (box, showsLibraries) => {
  if (showsLibraries) return box.children;
  /** @type {(inner: FlameBox) => FlameBox[]} */
  const ownWithin = (inner) => inner.children.flatMap((child) => (child.kind === "own" ? [child] : ownWithin(child)));
  const children = box.children.flatMap((child) => {
    const own = child.kind === "library" ? ownWithin(child) : [];
    if (own.length) return own;
    return child.kind === "library" && box.kind === "library" ? [] : [child];
  });
  return children.sort((one, other) => other.ms - one.ms);
};

class FlameView {
  /** The key of the box that has the whole width. */
  widened = "";
  /** Those that are drawn, each with its row and its left edge as a share of the width. @type {{box: FlameBox, row: number, left: number, width: number, button: HTMLElement}[]} */
  drawn = [];

  /** @param {Flame} flame @param {HTMLElement} section */
  constructor(flame, section) {
    this.flame = flame;
    this.tree = flameTree(flame);
    const controls = add(section, "div", "", "controls");
    this.search = Object.assign(/** @type {HTMLInputElement} */ (add(controls, "input")), { type: "search", placeholder: "Search functions", ariaLabel: "Search functions" });
    const label = add(controls, "label");
    this.showsLibraries = Object.assign(/** @type {HTMLInputElement} */ (add(label, "input")), { type: "checkbox" });
    label.append(" Libraries' frames");
    this.matches = add(controls, "output", "", "matches");
    this.span = add(section, "p", "", "note span");
    this.area = add(section, "div", "", "boxes");
    this.about = add(section, "p", "", "about");
    this.about.role = "status";
    add(section, "p", FLAME_HELP, "note");
    this.search.oninput = this.showsLibraries.onchange = () => this.draw();
    this.search.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      // Else the same press would widen the box too.
      event.preventDefault();
      this.area.querySelector(/** @type {"button"} */ (".found"))?.focus();
    };
    this.area.onkeydown = (event) => this.answerKey(event);
  }

  update() {
    this.tree = flameTree(this.flame);
    const { from_s, to_s, frames, root } = this.tree;
    const frameWords = frames === 1 ? "1 frame" : `${frames} frames`;
    this.span.textContent = `From ${from_s.toFixed(2)} s to ${to_s.toFixed(2)} s, in ${frameWords}. ${root.ms ? "Width is CPU time, and callers are above." : "No thread was sampled."}`;
    this.draw();
  }

  /** @param {number} ms */
  costWords(ms) {
    const { frames, root } = this.tree;
    return `${(ms / Math.max(1, frames)).toFixed(2)} ms${frames ? " per frame" : ""}, ${((100 * ms) / (root.ms || 1)).toFixed(1)}% of all`;
  }

  draw() {
    const query = this.search.value.trim().toLowerCase();
    /** @param {FlameBox} box */
    const isFound = (box) => query !== "" && box.parent !== null && `${box.name} ${box.place}`.toLowerCase().includes(query);
    /** @type {(box: FlameBox) => number} */
    const foundMs = (box) => (isFound(box) ? box.ms : box.children.reduce((sum, child) => sum + foundMs(child), 0));
    const found = foundMs(this.tree.root);
    this.matches.textContent = query && (found ? `Found: ${this.costWords(found)}` : "No function has that name");

    const focused = this.drawn.find(({ button }) => button === document.activeElement)?.box.key;
    const top = this.tree.boxes.get(this.widened) ?? this.tree.root;
    // A match among a library's frames must be seen.
    const hidesMatch = [...this.tree.boxes.values()].some((box) => box.kind === "library" && isFound(box));
    const showsLibraries = this.showsLibraries.checked || hidesMatch;
    this.drawn = [];
    this.area.replaceChildren();
    /** @type {FlameBox[]} */
    const callers = [];
    for (let box = top.parent; box; box = box.parent) if (showsLibraries || box.kind !== "library") callers.unshift(box);
    callers.forEach((box, row) => this.addButton(box, row, 0, 1, isFound(box)));
    /** @type {(box: FlameBox, row: number, left: number) => void} */
    const drawFrom = (box, row, left) => {
      if (!(box.ms / top.ms >= LEAST_BOX_SHARE)) return;
      this.addButton(box, row, left, box.ms / top.ms, isFound(box));
      for (const child of shownChildren(box, showsLibraries)) {
        drawFrom(child, row + 1, left);
        left += child.ms / top.ms;
      }
    };
    drawFrom(top, callers.length, 0);
    this.area.style.height = `${FLAME_ROW_PX * (1 + Math.max(0, ...this.drawn.map(({ row }) => row)))}px`;
    const current = this.drawn.find(({ box }) => box.key === (focused ?? top.key)) ?? this.drawn[0];
    this.about.textContent = "";
    if (current) this.select(current.box, current.button);
    if (focused !== undefined) current?.button.focus({ preventScroll: true });
  }

  /** @type {(box: FlameBox, row: number, left: number, width: number, isFound: boolean) => void} */
  addButton(box, row, left, width, isFound) {
    const button = add(this.area, "button", box.name, isFound ? "found" : box.kind);
    Object.assign(button.style, { top: `${FLAME_ROW_PX * row}px`, left: `${100 * left}%`, width: `${100 * width}%` });
    button.tabIndex = -1;
    button.onfocus = button.onpointermove = () => this.select(box, button);
    button.onclick = () => this.widen(box.key);
    this.drawn.push({ box, row, left, width, button });
  }

  /** The graph is one stop for Tab. @type {(box: FlameBox, button: HTMLElement) => void} */
  select(box, button) {
    this.drawn.forEach((other) => (other.button.tabIndex = other.button === button ? 0 : -1));
    this.about.replaceChildren();
    add(this.about, "strong", box.name);
    if (box.place) this.about.append(" ", add(this.about, "span", `(${box.place})`, "place"));
    this.about.append(`: ${this.costWords(box.ms)}`);
  }

  /** @param {string} key */
  widen(key) {
    this.widened = key;
    this.draw();
  }

  /** @param {KeyboardEvent} event */
  answerKey(event) {
    const here = this.drawn.find(({ button }) => button === event.target);
    if (!here || event.ctrlKey || event.metaKey || event.altKey) return;
    /** @param {number} row */
    const inRow = (row) => this.drawn.filter((other) => other.row === row);
    const [beside, middle] = [inRow(here.row), here.left + here.width / 2];
    /** @type {Record<string, () => void>} */
    const answers = {
      ArrowLeft: () => beside[beside.indexOf(here) - 1]?.button.focus(),
      ArrowRight: () => beside[beside.indexOf(here) + 1]?.button.focus(),
      ArrowUp: () => inRow(here.row - 1).find(({ left, width }) => left <= middle && middle <= left + width)?.button.focus(),
      ArrowDown: () => inRow(here.row + 1).find(({ left, width }) => left + width / 2 > here.left && left + width / 2 < here.left + here.width)?.button.focus(),
      Escape: () => this.widen(""),
      "/": () => this.search.focus(),
    };
    if (!Object.hasOwn(answers, event.key)) return;
    event.preventDefault();
    answers[event.key]();
  }
}

/** @type {[run: number, label: string, flame: Flame][]} */
const flames = JSON.parse(byId("flame-data").textContent ?? "");
for (const [run, label, flame] of flames) {
  const isAlone = state.data.run_count === 1;
  const section = add(byId("flames"), isAlone ? "section" : "details", "", isAlone ? "flame" : "flame fold");
  section.dataset.run = String(run);
  add(section, isAlone ? "h2" : "summary", isAlone ? "Flame graph" : `Flame graph of ${label}`);
  const view = new FlameView(flame, section);
  const update = () => (isAlone || section.hasAttribute("open")) && view.update();
  section.addEventListener("toggle", update);
  state.onZoom.push(update);
}
