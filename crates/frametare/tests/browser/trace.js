// node trace.js URL FLAG... Runs Chromium with these flags until the page logs something, and prints that.

import { launch } from "./reader.js";

const [url, ...flags] = process.argv.slice(2);
const browser = await launch("chromium", flags);
try {
  const [page] = await browser.pages();
  const logged = new Promise((resolve) => page.on("console", (message) => resolve(message.text())));
  await page.goto(url);
  console.log(await logged);
} finally {
  await browser.close();
}
