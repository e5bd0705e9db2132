// What the timelines show, and how a reader gets to a frame.

import assert from "node:assert/strict";

/** The values of the first plot's first line that are drawn at a time, from the pixels of its colour. */
const levelsAt = (time) => {
  const { plot } = state.views[0];
  const x = Math.round(plot.valToPos(time, "x", true));
  const { data } = plot.ctx.getImageData(x, 0, 1, plot.ctx.canvas.height);
  const rows = [...Array(data.length / 4).keys()].filter((row) => data[4 * row + 3] > 120 && data[4 * row + 2] > data[4 * row] + 100);
  const belowLanes = rows.filter((row) => row > plot.bbox.top + 20 * devicePixelRatio);
  return belowLanes.map((row) => plot.posToVal(row, "y", true));
};

async function openAt(page, address) {
  await page.goto(`${page.url().split("#")[0]}#${address}`);
  await page.reload();
}

export async function longFramesAndHoles(reader) {
  const { page } = reader;
  for (const [times, time_ms] of [[[2.1, 2.3, 2.5], 604], [[4.7, 4.85, 5], 479]]) {
    for (const time of times) {
      const levels = await page.evaluate(levelsAt, time);
      assert(levels.length && levels.every((level) => Math.abs(level - time_ms) < 12), `at ${time} s: ${levels}`);
    }
  }
  assert.deepEqual(await page.evaluate(levelsAt, 11), []);
  assert.deepEqual(await reader.valuesAt("Frame time", 11), ["the source has no rows", "20 ms"]);
  assert.deepEqual(await reader.texts("#first-plot .gaps span"), ["holed.csv: the source has no rows"]);
  await openAt(page, "from=6&to=17");
  assert.match((await reader.texts("#stretch")).join(), /holed.csv: .* 9.00 s have no frames: the source has no rows/);
}

export async function thinnedSpike({ page }) {
  await openAt(page, "from=99.5&to=100.7");
  for (const [time, time_ms] of [[99.95, 4], [100.11, 200], [100.25, 4]]) {
    const levels = await page.evaluate(levelsAt, time);
    assert(levels.length && levels.every((level) => Math.abs(level - time_ms) < 4), `at ${time} s: ${levels}`);
  }
}

export async function states(reader) {
  const reasons = ["the first frame had not come", "the app was idle", "the app was frozen", "the window had closed, or the app was ending"];
  assert.deepEqual(await reader.texts("#first-plot .gaps span"), reasons);
  const looks = await reader.page.$$eval("#first-plot .gaps canvas", (all) => all.map((it) => it.toDataURL()));
  assert.equal(new Set(looks).size, reasons.length);
  assert.deepEqual(await reader.valuesAt("Frame time", 7.5), ["3000 ms: the app was frozen"]);
}

export async function worstFrames(reader) {
  const { page } = reader;
  const frame = (number) => `.worst > :nth-child(${number})`;
  for (const way of reader.ways) {
    await page.reload();
    for (const number of [1, 2]) {
      await reader.activate(`${frame(number)} > summary`, way);
      for (const part of ["> summary", "canvas", ".stack"]) assert(await reader.isInView(`${frame(number)} ${part}`), `${way} ${number} ${part}`);
      assert(await page.$eval(`${frame(number)} > summary`, (it) => it === document.activeElement));
    }
    assert(await page.$eval(frame(1), (it) => it.open));
    await reader.activate(`${frame(2)} > summary`, way);
    assert(await page.$eval(frame(2), (it) => !it.open));
  }
}

export async function findingTheHitch(reader) {
  const { page } = reader;
  for (const way of reader.ways) {
    await reader.activate("#zoom-all", way);
    for (let count = 0; count < 7; count++) {
      await reader.activate("#zoom-in", way);
      assert.match((await reader.texts("#stretch")).join(), /(longest|part of one frame of) 604 ms/, `${way} ${count}`);
    }
  }
  await reader.press("#theme");
  const seen = async () => [await reader.span(), await page.evaluate(() => getComputedStyle(document.body).backgroundColor)];
  const [before, address] = [await seen(), page.url()];
  await page.goto("about:blank");
  await page.goto(address);
  assert.deepEqual(await seen(), before);

  await reader.press("#zoom-all");
  await page.focus("#first-plot .u-over");
  const read = [];
  for (let count = 0; count < 40; count++) {
    await page.keyboard.press("ArrowRight");
    read.push((await reader.texts("#first-plot button output"))[0]);
  }
  for (const words of ["10 ms", "604 ms", "479 ms", "the source has no rows"]) assert(read.includes(words), `${words}: ${read}`);
  assert.match((await reader.texts("#first-plot .spoken")).join(), /ms at \d/);
}

export async function manyRuns(reader) {
  const { page } = reader;
  const drawn = () => page.evaluate(() => state.views[0].plot.series.slice(1).filter((it) => it.show).map((it) => it.stroke()));
  assert.equal(new Set(await drawn()).size, 10);
  assert.equal((await drawn()).length, 10);
  assert.match((await reader.texts(".verdict")).join(), /All 10 runs are smooth/);
  const places = () => page.$$eval("#first-plot > * > .legend button", (all) => all.map((it) => [it.offsetLeft, it.getBoundingClientRect().top + scrollY]));
  const before = await places();
  for (const way of reader.ways) {
    await reader.activate("#first-plot .legend button", way);
    assert.deepEqual(await places(), before);
    await reader.activate("#first-plot .legend button", way);
    await reader.activate("#first-plot .extra summary", way);
    await reader.activate("#first-plot .extra button", way);
    assert.equal(new Set(await drawn()).size, 11);
    await reader.activate("#first-plot .extra button", way);
    await reader.activate("#first-plot .extra summary", way);
  }
}

export async function manyStreams(reader) {
  const { page } = reader;
  assert.match((await reader.texts(".worst summary"))[0], /^500.0 ms.*in window 11/);
  await page.$$eval(".worst > details", (all) => all.forEach((it) => (it.open = true)));
  await page.waitForFunction(() => [...document.querySelectorAll(".frame-plot")].every((it) => it.querySelector("canvas")));
}
