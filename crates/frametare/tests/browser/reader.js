// Uses a page as a reader does: with a mouse, a keyboard or a finger.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

import puppeteer from "puppeteer-core";

export const DESKTOP = { width: 1280, height: 800 };
export const PHONE = { width: 390, height: 760, hasTouch: true, isMobile: true };

export function launch(name, flags = []) {
  const executablePath = execFileSync("which", [name], { encoding: "utf8" }).trim();
  if (name !== "chromium") return puppeteer.launch({ browser: "firefox", executablePath, timeout: 120_000 });
  const args = ["--disable-gpu", "--disable-quic", "--disable-component-update", ...flags, ...(process.getuid() === 0 ? ["--no-sandbox"] : [])];
  return puppeteer.launch({ executablePath, args, timeout: 120_000 });
}

export class Reader {
  errors = [];

  static async open(browser, url, viewport) {
    const reader = Object.assign(new Reader(), { page: await browser.newPage(), hasTouch: viewport.hasTouch });
    const { page, errors } = reader;
    page.on("pageerror", (error) => errors.push(error.stack ?? String(error)));
    page.on("request", (request) => request.url().startsWith(url.split("#")[0]) || /^(data|about):/.test(request.url()) || errors.push(request.url()));
    await page.setViewport(viewport);
    await page.goto(url);
    return reader;
  }

  async close() {
    assert.deepEqual(this.errors, []);
    await this.page.close();
  }

  texts(selector) {
    return this.page.$$eval(selector, (all) => all.filter((it) => it.checkVisibility({ visibilityProperty: true })).map((it) => it.textContent.trim()));
  }

  async press(selector) {
    // The bar at the top may cover it.
    await this.page.$eval(selector, (it) => it.scrollIntoView({ block: "center" }));
    await (this.hasTouch ? this.page.tap(selector) : this.page.click(selector));
  }

  /** With a finger on a phone. Elsewhere `way` is "mouse" or "keyboard". */
  async activate(selector, way) {
    if (way !== "keyboard") return this.press(selector);
    await this.page.focus(selector);
    await this.page.keyboard.press("Enter");
  }

  /** The ways in which a reader works this page. */
  get ways() {
    return this.hasTouch ? ["touch"] : ["mouse", "keyboard"];
  }

  /** Whether all of an element is on the screen. */
  isInView(selector) {
    return this.page.$eval(selector, (it) => {
      const { top, bottom } = it.getBoundingClientRect();
      return top >= 0 && bottom <= innerHeight + 1;
    });
  }

  /** Presses Tab until the selector has the focus. */
  async tabTo(selector) {
    for (let presses = 0; presses < 80; presses++) {
      await this.page.keyboard.press("Tab");
      if (await this.page.evaluate((it) => document.activeElement.matches(it), selector)) return;
    }
    assert.fail(`Tab does not reach ${selector}`);
  }

  /** The span of every timeline, to a tenth of a second. They must agree. */
  async span() {
    const spans = await this.page.evaluate(() => state.data.timelines.map((_, index) => state.views[index].plot.scales.x));
    const [first, ...others] = spans.map(({ min, max }) => [min, max].map((time) => Math.round(10 * time) / 10));
    others.forEach((other) => assert.deepEqual(other, first));
    return first;
  }

  /** Brings the plot whose title starts so into view, and gives where these times are on the screen. */
  places(title, times) {
    const find = (title, times) => {
      const { plot, section } = state.views.find((view) => view.section.textContent.startsWith(title));
      section.scrollIntoView({ block: "center" });
      const box = plot.over.getBoundingClientRect();
      return times.map((time) => [box.left + plot.valToPos(time, "x"), box.top + box.height / 2]);
    };
    return this.page.evaluate(find, title, times);
  }

  async drag(title, from_s, to_s) {
    const [from, to] = await this.places(title, [from_s, to_s]);
    const { mouse, touchscreen } = this.page;
    // A finger that leaves while moving starts a fling, and the next tap would only stop that.
    const rest = () => new Promise((done) => setTimeout(done, 300));
    const steps = this.hasTouch
      ? [() => touchscreen.touchStart(...from), () => touchscreen.touchMove(...to), rest, () => touchscreen.touchEnd()]
      : [() => mouse.move(...from), () => mouse.down(), () => mouse.move(...to, { steps: 3 }), () => mouse.up()];
    for (const step of steps) await step();
  }

  /** What a plot's legend reads when the reader points at a time. */
  async valuesAt(title, time) {
    const [[x, y]] = await this.places(title, [time]);
    await this.page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
    await (this.hasTouch ? this.page.touchscreen.tap(x, y) : this.page.mouse.move(x, y));
    const read = (title) => [...state.views.find((view) => view.section.textContent.startsWith(title)).section.querySelectorAll("button output")].map((it) => it.textContent);
    return this.page.evaluate(read, title);
  }

  /** Whether a line of the first colour, which is blue in both themes, is drawn at a time. The lanes of gaps are left out. */
  hasBlueAt(title, time) {
    const look = (title, time) => {
      const { plot } = state.views.find((view) => view.section.textContent.startsWith(title));
      const { data } = plot.ctx.getImageData(plot.valToPos(time, "x", true), plot.bbox.top + 28 * devicePixelRatio, 2, plot.ctx.canvas.height);
      return data.some((red, at) => at % 4 === 0 && data[at + 3] > 100 && data[at + 2] > red + 100);
    };
    return this.page.evaluate(look, title, time);
  }

  /** With every fold open, nothing may widen the page, and no cell may be out of view. */
  async assertFits() {
    const overflowing = await this.page.evaluate((width) => {
      document.querySelectorAll("details").forEach((details) => (details.open = true));
      const boxes = [...document.querySelectorAll("body, td, p, dd, summary, canvas, button, .bar")].filter((it) => it.checkVisibility());
      const wide = boxes.filter((it) => it.getBoundingClientRect().right > width + 1).map((it) => it.outerHTML.slice(0, 120));
      return document.documentElement.scrollWidth > width ? ["the page", ...wide] : wide;
    }, this.page.viewport().width);
    assert.deepEqual(overflowing, []);
  }
}
