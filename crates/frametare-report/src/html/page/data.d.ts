// What `plots.rs` puts into the page. Its comments say what each field means.

/** Importing it also declares the global `uPlot`. */
type Plot = import("uplot");

interface PageData {
  from_s: number;
  to_s: number;
  run_count: number;
  timelines: Timeline[];
  distributions: Distributions | null;
  markers: [at_s: number, name: string, run: number][];
  stalls: [from_s: number, to_s: number, cause: string, run: number][];
}

interface Timeline {
  title: string;
  unit: string;
  slotted: boolean;
  stacked: boolean;
  folded: boolean;
  lines: Line[];
  budget: [level: number, name: string] | null;
  notes: string[];
}

interface Line {
  label: string;
  run: number;
  color: number;
  stream: number | null;
  is_extra: boolean;
  gives_fps: boolean;
  thinned: boolean;
  times: number[];
  values: (number | null)[];
  gaps: [from_s: number, to_s: number, reason: string, kind: GapKind][];
  totals?: [end_s: number, count: number, sum: number][];
}

type GapKind = "starting" | "idle" | "frozen" | "ended" | "unknown";

interface Distributions {
  bin_ms: number;
  shares: number[][];
  nines: number[];
  percentiles_ms: (number | null)[][];
}

interface Span {
  min: number;
  max: number;
}

/** A plot on the page. */
interface View {
  plot: Plot;
  section: HTMLElement;
  /** Shows the data, the zoom and the hidden lines as they are now. */
  update: () => void;
}

/** What `flame.rs` puts into the page, for one run. */
interface Flame {
  functions: [name: string, place: string, is_own: boolean][];
  nodes: [caller: number | null, function_number: number][];
  threads: string[];
  edges_s: number[];
  frames: number[];
  times: [unit_us: number, triples: number[]][];
}

/** A box of the flame graph: everything, a thread, or a function. */
interface FlameBox {
  /** It stays the same when the zoom changes. */
  key: string;
  name: string;
  place: string;
  kind: "thread" | "own" | "library";
  ms: number;
  parent: FlameBox | null;
  children: FlameBox[];
}
