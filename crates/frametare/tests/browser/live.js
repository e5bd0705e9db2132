// The page of a running recording. Each line that is printed asks `tests/cli/live_page.rs` for the next step.

import assert from "node:assert/strict";

async function goesOn({ page }) {
  const end_s = await page.evaluate(() => state.data.to_s);
  await page.waitForFunction((end_s) => state.data.to_s > end_s + 1 && state.data.timelines[0]?.budget, {}, end_s);
}

const untilTitle = ({ page }, start) => page.waitForFunction((start) => document.title.startsWith(start), {}, start);
const untilMarked = ({ page }, name) => page.waitForFunction((name) => document.getElementById("marked").textContent.includes(name), {}, name);

/** A refresh may move the element between finding it and pressing it. Then this lets go elsewhere, and tries again. */
async function holdDown(page, selector) {
  const middleOf = (selector) => {
    const element = document.querySelector(selector);
    element.scrollIntoView({ block: "center" });
    const { x, y, width, height } = element.getBoundingClientRect();
    return [x + width / 2, y + height / 2];
  };
  for (let tries = 0; tries < 10; tries++) {
    await page.mouse.move(...(await page.evaluate(middleOf, selector)));
    // As if a click had just ended, which must not end this press.
    await page.evaluate(() => window.dispatchEvent(new PointerEvent("pointerup")));
    await page.mouse.down();
    if (await page.evaluate((selector) => document.querySelector(selector).matches(":active"), selector)) return;
    await page.mouse.move(0, 0);
    await page.mouse.up();
    await page.evaluate(() => getSelection().empty());
  }
  assert.fail(`no press landed on ${selector}`);
}

export async function marksAndCrash(reader) {
  const { page } = reader;
  await goesOn(reader);
  await page.type("#mark input", "boss <b>fight");
  await (reader.hasTouch ? page.tap("#mark button").then(() => page.tap("#mark button")) : page.click("#mark button", { count: 2 }));
  await page.waitForFunction(() => document.querySelector("td button")?.textContent === "boss <b>fight");
  await page.focus(".tile");
  await goesOn(reader);
  assert(await page.evaluate(() => document.activeElement.matches(".tile")));
  assert(await reader.hasBlueAt("Frame time", (await reader.span())[1] - 1));
  await reader.activate("#mark button", reader.ways.at(-1));
  await untilMarked(reader, "marker 1");
  await page.type("#mark input", "x\n");
  await untilMarked(reader, '"x"');

  // A press that lasts over a refresh is still a click.
  await holdDown(page, "td button[data-zoom]");
  for (let count = 0; count < 2; count++) await page.waitForResponse((response) => response.url().endsWith("/"));
  await page.mouse.up();
  assert.match((await reader.texts("#stretch")).join(), /^From /);

  console.log("end it");
  await untilTitle(reader, "Ended");
  assert.match((await reader.texts("#live-state")).join(), /has ended/);
  assert.match((await reader.texts(".findings li.bad"))[0], /crashed|signal/);
  console.log(await page.evaluate(() => state.data.to_s));
}

export async function stoppedAndKilled(reader) {
  await goesOn(reader);
  console.log("stop it");
  await untilTitle(reader, "Not answering");
  console.log("continue it");
  await untilTitle(reader, "frametare");
  console.log("kill it");
  await untilTitle(reader, "Recorder gone");
  assert.match((await reader.texts("#live-state")).join(), /was killed/);
  assert.deepEqual(await reader.texts(".findings li.good"), []);
}
