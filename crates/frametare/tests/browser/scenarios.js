// What a reader does on each page, and what they must then see.

import assert from "node:assert/strict";

export const fits = (reader) => reader.assertFits();

export async function smoke(reader) {
  assert(await reader.hasBlueAt("Frame time", 1));
  await reader.drag("Frame time", 2, 5);
  assert.deepEqual(await reader.span(), [2, 5]);
}

export async function firstScreen(reader) {
  const { page } = reader;
  assert.match((await reader.texts(".findings li")).join(), /1 stall of 300 ms in the task at sync.rs:11.*2 hitches, the longest 99 ms at 2.0 s/s);
  assert(await reader.isInView(reader.hasTouch ? ".findings" : "#first-plot canvas"));
  assert.deepEqual(await reader.texts("#folds td, .tip"), []);
  await (reader.hasTouch ? page.tap(".tile:nth-child(2)") : page.hover(".tile:nth-child(2)"));
  assert.match((await reader.texts(".tip")).join(), /slowest 1%/);
  await reader.tabTo(".tile:nth-child(3)");
  assert.match((await reader.texts(".tip")).join(), /twice as long/);

  // A metric of zeros has no plot.
  const titles = ["Frame time", "Frame time by percentile", "Share of frames by frame time", "Where each frame's time went", "CPU (process.cpu)"];
  assert.deepEqual(await reader.texts(".plot h3"), titles);
  assert.deepEqual(await reader.texts(".budget"), ["budget 16.7 ms, assuming 60 Hz"]);
  assert.equal(await page.$("b"), null);
  assert((await reader.texts("td")).includes("</script><b>"));
  await reader.assertFits();
}

export async function keyboard(reader) {
  const { keyboard } = reader.page;
  await reader.tabTo("#first-plot .u-over");
  for (const [key, span] of [["+", [0, 5]], ["ArrowRight", [1.3, 6.3]], ["-", [0, 10]], ["+", [0, 5]], ["Escape", [0, 10]]]) {
    if (key === "ArrowRight") await keyboard.down("Shift");
    await keyboard.press(key);
    await keyboard.up("Shift");
    assert.deepEqual(await reader.span(), span, key);
  }
  await reader.tabTo("#first-plot .legend button");
  await keyboard.press("Enter");
  assert(!(await reader.hasBlueAt("Frame time", 1)));
  await reader.tabTo(".worst > :first-child summary");
  await reader.tabTo(".worst > :nth-child(2) summary");
  await keyboard.press("Enter");
  assert.deepEqual(await reader.span(), [7.7, 8.3]);
  await reader.tabTo("#plots .u-over");
}

export async function zooming(reader) {
  await smoke(reader);
  for (const [selector, span] of [["#zoom-out", [0.5, 6.5]], ["#zoom-all", [0, 10]], [".findings button", [2.1, 3.6]], ["td button", [1, 7.5]]]) {
    await reader.press(selector);
    assert.deepEqual(await reader.span(), span, selector);
  }
  // The test has these figures from the summary of the same step.
  assert.deepEqual(await reader.texts("#stretch"), [`From 1.00 s to 7.50 s: ${process.env.STEP_FIGURES}. 2.99 s have no frames: the app was idle.`]);
  await reader.press(".worst summary");
  // The list and the plot give one time, and the parts say where the rest of it went.
  assert.match((await reader.texts(".worst summary"))[0], /^99.0 ms/);
  assert.deepEqual(await reader.valuesAt("Frame time", 2), ["99 ms"]);
  assert.match(await reader.page.$eval(".worst .legend", (it) => it.textContent), /before it was asked for 16.0 ms/);
}

export async function pointing(reader) {
  for (const [time, words] of [[3.2, "30%"], [3.8, "30%"], [4.2, "no sample came"], [5.8, "no sample came"], [6.2, "60%"]]) {
    assert.equal((await reader.valuesAt("CPU", time))[0], words, `at ${time} s`);
    assert.equal(await reader.hasBlueAt("CPU", time), words.endsWith("%"), `at ${time} s`);
  }
  // The second run ends at 2 s, and the third draws its first frame at 8 s.
  assert.deepEqual(await reader.valuesAt("Frame time", 1), ["10 ms", "20 ms", "the first frame had not come"]);
  assert.deepEqual(await reader.valuesAt("Frame time", 9), ["10 ms", "", "30 ms"]);
  assert.match((await reader.valuesAt("Frame time", 5.5))[0], /the app was idle/);
  assert(!(await reader.hasBlueAt("Frame time", 5.5)));
  assert.match((await reader.texts("#plots .gaps")).join(), /no sample came/);
}

export async function hiding(reader) {
  const { page } = reader;
  const labels = ["mine", "Kites", "late"];
  assert.deepEqual(await reader.texts("#runs button"), labels);
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const before = await background();
  await reader.press("#runs button");
  await reader.press("#theme");
  assert.notEqual(await background(), before);
  assert.deepEqual(await reader.texts(".rates h3"), labels.slice(1));
  for (const title of ["Frame time", "CPU"]) assert(!(await reader.hasBlueAt(title, 1.5)), title);
  await reader.press("#first-plot .legend button");
  assert.deepEqual(await reader.texts(".rates h3"), labels);
  assert(await reader.hasBlueAt("CPU", 1.5));
  await reader.assertFits();
}

export async function longRun(reader) {
  assert.deepEqual(await reader.valuesAt("Frame time", Number(process.env.SPIKE_S)), ["777 ms"]);
  await reader.press("#zoom-in");
  assert.match((await reader.texts("#stretch")).join(), /about 2[34]\d\.\d fps.*approximate/);
}

export async function memory(reader) {
  const widths = await reader.page.$$eval(".amounts .bar", (bars) => bars.map((bar) => bar.getBoundingClientRect().width));
  assert.equal(Math.round((100 * Math.min(...widths)) / Math.max(...widths)), 30);
  const tops = await reader.page.evaluate(() => state.views[0].plot.data.slice(1).map((values) => Math.max(...values.filter(Number))));
  assert.deepEqual(tops, [1000, 1300]);
  assert.deepEqual(await reader.texts("#causes h3"), ["What grew", "What leaked"]);
  // The mouse can select the path in a finding.
  await reader.page.click(".findings .place", { count: 3 });
  assert.match(await reader.page.evaluate(() => String(getSelection())), /link_puppet\.rs:\d+/);
  assert(await reader.page.$eval(".brand", (it) => it.scrollWidth <= it.clientWidth));
  assert(!(await reader.page.$$eval("#folds th", (all) => all.map((it) => it.textContent))).includes("at the end"));
  for (const cell of ["atlas", "a → b", "its context"]) assert((await reader.texts("td")).includes(cell), cell);
  await reader.assertFits();
}

export async function flameGraph(reader) {
  const { page } = reader;
  const boxes = () => reader.texts(".boxes button");
  const about = async () => (await reader.texts(".flame .about")).join();
  assert.deepEqual(await boxes(), ["all threads", "main", "main", "animate", "sinf", "load <b>", "2 worker threads", "cull"]);
  await reader.drag("Frame time", 1, 4);
  assert(!(await boxes()).includes("load <b>"));
  assert.match((await reader.texts(".flame .span")).join(), /From 1\.0\d s to [34]\.\d\d s, in 1(49|5\d) frames/);

  await page.type(".flame input[type=search]", "ANIM");
  assert.deepEqual(await reader.texts(".boxes .found"), ["animate"]);
  assert.match((await reader.texts(".matches")).join(), /Found: (10\.0|9\.9)\d ms per frame, 50\.\d% of all/);
  await page.keyboard.press("Enter");
  assert.match(await about(), /^animate \(game.c:7\): /);
  for (const [key, name] of [["ArrowDown", "sinf"], ["ArrowUp", "animate"], ["ArrowUp", "main"], ["ArrowRight", "cull"], ["Enter", "cull"]]) {
    await page.keyboard.press(key);
    assert((await about()).startsWith(name), key);
  }
  assert.deepEqual(await boxes(), ["all threads", "2 worker threads", "cull"]);
  await page.keyboard.press("Escape");
  await reader.press(".boxes .found");
  assert.deepEqual(await boxes(), ["all threads", "main", "main", "animate", "sinf"]);
  await reader.press(".flame input[type=checkbox]");
  assert.deepEqual(await boxes(), ["all threads", "main", "start", "main", "animate", "sinf", "reduce"]);
  assert.equal(await page.$("b"), null);
  await reader.assertFits();
}
