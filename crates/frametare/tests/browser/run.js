// node run.js BROWSER SCENARIO URL. `tests/cli/report.rs` makes the pages.

import { DESKTOP, PHONE, Reader, launch } from "./reader.js";
import * as comparisons from "./comparisons.js";
import * as live from "./live.js";
import * as plots from "./plots.js";
import * as scenarios from "./scenarios.js";

const [name, scenario, url] = process.argv.slice(2);
// A running recording ends only once.
const viewports = scenario in live ? [process.env.IS_PHONE ? PHONE : DESKTOP] : name === "chromium" ? [DESKTOP, PHONE] : [DESKTOP];
const browser = await launch(name);
try {
  for (const viewport of viewports) {
    console.error(`At ${viewport.width} px:`);
    const reader = await Reader.open(browser, url, viewport);
    await { ...scenarios, ...plots, ...comparisons, ...live }[scenario](reader);
    await reader.close();
  }
} finally {
  await browser.close();
}
