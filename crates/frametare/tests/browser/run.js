// node run.js BROWSER SCENARIO URL. `tests/cli/report.rs` makes the pages.

import { DESKTOP, PHONE, Reader, launch } from "./reader.js";
import * as scenarios from "./scenarios.js";

const [name, scenario, url] = process.argv.slice(2);
const browser = await launch(name);
try {
  for (const viewport of name === "chromium" && scenario !== "live" ? [DESKTOP, PHONE] : [DESKTOP]) {
    console.error(`At ${viewport.width} px:`);
    const reader = await Reader.open(browser, url, viewport);
    await scenarios[scenario](reader);
    await reader.close();
  }
} finally {
  await browser.close();
}
