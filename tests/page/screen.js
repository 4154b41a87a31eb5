// The page as a reader meets it: through the mouse, the keyboard, text and pixels.
import { pathToFileURL } from "node:url";

const ROW_HEIGHT = 19;

export class Screen {
  /** The page's errors, and its requests for anything but itself. */
  faults = [];
  /** A pointer that does not move gives no event. */
  #nudge = 0;

  constructor(page) {
    this.page = page;
    page.on("pageerror", (error) => this.faults.push(error.stack));
    page.on("console", (message) => message.type() === "error" && this.faults.push(message.text()));
    page.on("request", (request) => {
      if (![this.url, "about:blank"].includes(request.url().split("#")[0]))
        this.faults.push(request.url());
    });
  }

  static async of(browser) {
    return new Screen(await browser.newPage());
  }

  async reset() {
    this.faults = [];
    await this.page.setViewport({ width: 1024, height: 700 });
  }

  async open(file, fragment = "") {
    const url = pathToFileURL(file).href;
    // An address that differs only in its fragment would not load the page again.
    if (url === this.url) await this.page.goto("about:blank");
    this.url = url;
    await this.page.goto(url + fragment);
    await this.#loaded();
  }

  async reload() {
    await this.page.reload();
    await this.#loaded();
  }

  async #loaded() {
    do await this.drawn();
    while (await this.one("body", (body) => body.ariaBusy !== "false"));
  }

  /** Waits until the page has caught up with scrolling and changes of size. */
  drawn() {
    return this.page.evaluate(
      () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
    );
  }

  /** Goes back or forward through the browser's history. */
  async go(steps) {
    await this.page.evaluate(
      (steps) =>
        new Promise((done) => {
          addEventListener("popstate", () => done(), { once: true });
          history.go(steps);
        }),
      steps,
    );
    await this.drawn();
  }

  /** Calls `read` in the page with all that the selector matches. Unlike $$eval, it is one message. */
  all(selector, read, ...rest) {
    const [quoted, more] = [selector, rest].map((value) => JSON.stringify(value));
    return this.page.evaluate(`(${read})([...document.querySelectorAll(${quoted})], ...${more})`);
  }

  one(selector, read, ...rest) {
    return this.all(selector, `([first], ...rest) => (${read})(first, ...rest)`, ...rest);
  }

  fragment() {
    return this.page.evaluate(() => location.hash);
  }

  /** What can be read there; "" if it is hidden. */
  text(selector) {
    return this.one(selector, (element) =>
      // biome-ignore lint/performance/useDomNodeTextContent: it is the rendered text that counts
      element.checkVisibility() ? element.innerText : "",
    );
  }

  value(selector) {
    return this.one(selector, (element) => element.value);
  }

  box(selector) {
    return this.one(selector, (element) => element.getBoundingClientRect().toJSON());
  }

  /** The id of what has the keyboard's focus, or else of the nearest element around it with one. */
  focused() {
    return this.page.evaluate(() => document.activeElement.closest("[id]")?.id);
  }

  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  async fill(selector, text) {
    await this.one(selector, (input) => {
      input.focus();
      input.select();
    });
    await (text ? this.page.keyboard.type(text) : this.press("Backspace"));
  }

  /** Clicks the first such element whose label or text starts with `name`. */
  async click(name, selector = "button") {
    const middle = await this.all(
      selector,
      (all, name) => {
        const found = all.find(
          (one) =>
            one.checkVisibility() &&
            (one.ariaLabel ?? (one.matches(".symbol") ? one.title : one.textContent))
              .trim()
              .startsWith(name),
        );
        if (!found) throw new Error(`nothing to click is called ${name}`);
        found.scrollIntoView({ block: "nearest" });
        const { x, y, width, height } = found.getBoundingClientRect();
        return [x + width / 2, y + height / 2];
      },
      name,
    );
    await this.page.mouse.click(...middle);
    await this.drawn();
  }

  select(symbol) {
    return this.click(symbol, "#table .symbol");
  }

  selected() {
    return this.one("#selected", (heading) => heading.textContent);
  }

  /** Each row of the table by column title, with `idle` and the `notes` under it if it has them. */
  rows() {
    return this.one("#table", (table) => {
      const [titles, ...lines] = table.rows;
      const rows = [];
      for (const { cells, classList, textContent } of lines) {
        const entries = [...cells].map((cell, i) => [
          titles.cells[i].textContent,
          cell.querySelector(".symbol")?.title ?? cell.textContent,
        ]);
        if (classList.contains("idle")) entries.push(["idle", true]);
        if (classList.contains("row")) rows.push(Object.fromEntries(entries));
        if (classList.contains("note"))
          rows.at(-1).notes = [...(rows.at(-1).notes ?? []), textContent];
      }
      return rows;
    });
  }

  async symbols() {
    return (await this.rows()).map((row) => row.Symbol);
  }

  async row(symbol) {
    return (await this.rows()).find((row) => row.Symbol === symbol);
  }

  async share(symbol, column = "Total") {
    return Number.parseFloat((await this.row(symbol))?.[column] ?? 0);
  }

  async samples() {
    return Number.parseInt((await this.text("#summary")).replaceAll(",", ""), 10);
  }

  /** The text of each child of what the selector matches, for each that it matches. */
  parts(selector) {
    return this.all(selector, (all) =>
      all.map((one) => [...one.children].map((part) => part.textContent)),
    );
  }

  /** The tooltip's name and figures, with the pointer there. */
  async tooltipAt(x, y) {
    this.#nudge = 1 - this.#nudge;
    await this.page.mouse.move(x, y + this.#nudge);
    return (await this.parts("#tooltip:not([hidden])"))[0]?.slice(0, 2).join(" ");
  }

  async #framePoint(row, across) {
    const { x, y, width } = await this.box("#flame");
    return [x + width * across, y + (row + 0.5) * ROW_HEIGHT];
  }

  /** The frame `across` of the way along one of the flame graph's rows in view. */
  async frameAt(row, across) {
    return this.tooltipAt(...(await this.#framePoint(row, across)));
  }

  async clickFrame(row, across) {
    await this.page.mouse.click(...(await this.#framePoint(row, across)));
    await this.drawn();
  }

  /** The colour `across` of the way along a canvas, and `y` pixels down. */
  async colourAt(selector, across, y) {
    const [red, green, blue, alpha] = await this.one(
      selector,
      (canvas, across, y) => {
        const copy = new OffscreenCanvas(1, 1).getContext("2d");
        copy.drawImage(canvas, -Math.round(canvas.width * across), -Math.round(y));
        return [...copy.getImageData(0, 0, 1, 1).data];
      },
      across,
      y,
    );
    return { red, green, blue, alpha };
  }

  /** It is taken above the frame's label. */
  frameColour(row, across) {
    return this.colourAt("#flame", across, row * ROW_HEIGHT + 2);
  }

  async dragTimeline(from, to) {
    const { x, y, width } = await this.box(".lane canvas");
    await this.page.mouse.move(x + width * from, y + 5);
    await this.page.mouse.down();
    await this.page.mouse.move(x + width * to, y + 5, { steps: 2 });
    await this.page.mouse.up();
  }
}
