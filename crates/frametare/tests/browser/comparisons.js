// The pages of a comparison and of a history.

import assert from "node:assert/strict";

/** Each figure's row: its name, both values, the change in words, and the side of 0 that its dot is on. */
const rowsIn = (selector) =>
  [...document.querySelectorAll(`${selector} > .changes > .figure`)].map((name) => {
    const [values, bar, change] = [1, 2, 3].map((offset) => name.parentElement.children[[...name.parentElement.children].indexOf(name) + offset]);
    return [name.textContent, values.textContent, change.textContent, Math.sign(bar.querySelector("circle")?.cx.baseVal.valueInSpecifiedUnits - 50)];
  });

async function assertAxisIsReadable({ page }) {
  const gaps = await page.$$eval("section > .changes .ends span", (all) => all.slice(1).map((it, at) => it.getBoundingClientRect().left - all[at].getBoundingClientRect().right));
  assert(gaps.every((gap) => gap > 10), String(gaps));
}

export async function comparison(reader) {
  const { page } = reader;
  assert.deepEqual(await reader.texts("main > :first-child.verdict.bad"), ["The new side is worse"]);
  const text = (await reader.texts("main > section")).join();
  assert.match(text, /^Base: 3 runs. New: 3 runs./);
  assert.match(text, /--duration: 10s against 1m/);
  assert.match(text, /Only a part of each run was compared: from 0.5/);
  assert.doesNotMatch(text, /[-+]0\.0%/);
  assert.deepEqual((await page.evaluate(rowsIn, "section"))[0], ["Mean frame time", "10.1 ms → 12.1 ms", "+19.8%, worse", 1]);
  assert.equal((await page.evaluate(rowsIn, "details")).find(([name]) => name === "Frame rate")[3], -1);
  assert.deepEqual(await page.evaluate(() => state.data.timelines[0].lines.map((line) => line.color)), [0, 0, 0, 1, 1, 1]);
  assert.deepEqual(await reader.span(), [0.5, 2]);
  await assertAxisIsReadable(reader);
  await reader.assertFits();
}

export async function addedStalls(reader) {
  const rows = await reader.page.evaluate(rowsIn, "section");
  assert.match(rows[0].join("|"), /stall.*\|0( ms)? → [1-9].*\|\+.*, worse\|1$/i);
  assert(await reader.isInView("section > .changes"));
  assert(await reader.isInView(".next"));
  for (const way of reader.ways) await reader.activate("section > .fold > summary", way);
  await assertAxisIsReadable(reader);
}

export async function chance(reader) {
  assert.deepEqual(await reader.texts(".verdict"), ["The sides are not distinguishable"]);
  assert.equal(await reader.page.$(".changes .bad"), null);
  assert.match((await reader.texts("main > section")).join(), /worse, which may be chance.*seem to change by chance/s);
}

export async function history(reader) {
  const { page } = reader;
  assert.match((await reader.texts(".verdict.bad")).join(), new RegExp(process.env.VERDICT));
  assert(await reader.isInView(".next"));
  assert.deepEqual(await reader.texts("main > section > h3"), ["What changed", "Runs that were left out"]);
  assert.deepEqual(await reader.texts('td[data-head="of build"]'), ["c16"]);
  // The first dot is at 10 ms, and so is a label.
  const heights = await page.evaluate(() => {
    const plot = [...document.querySelectorAll(".pair section")].find((it) => it.textContent.startsWith("Mean frame time"));
    const label = [...plot.querySelectorAll(".levels span")].find((it) => it.textContent === "10 ms");
    return [label, plot.querySelector("circle")].map((it) => it.getBoundingClientRect()).map(({ top, height }) => top + height / 2);
  });
  assert(Math.abs(heights[0] - heights[1]) < 2, String(heights));
  await reader.assertFits();
}
