// The page as a reader meets it: through the mouse, the keyboard, text and pixels.
const ROW_HEIGHT = 19;

export class Screen {
  constructor(page) {
    this.page = page;
  }

  text(selector) {
    return this.page.innerText(selector);
  }

  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  click(name) {
    return this.page.getByRole("button", { name }).first().click();
  }

  /** Each row of the symbol table, by column title. */
  rows() {
    return this.page.$eval("#symbols", (table) => {
      const [titles, ...rows] = [...table.rows].map((row) =>
        [...row.cells].map((cell) => (cell.matches(".symbol") ? cell.title : cell.textContent)),
      );
      return rows.map((row) => Object.fromEntries(row.map((text, i) => [titles[i], text])));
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

  select(symbol) {
    return this.page.getByRole("cell", { name: symbol, exact: true }).first().click();
  }

  /** The text of each child of what the selector matches, for each that it matches. */
  parts(selector) {
    return this.page.$$eval(selector, (all) =>
      all.map((one) => [...one.children].map((part) => part.textContent)),
    );
  }

  async #framePoint(depth, across) {
    const { width } = await this.page.locator("#flame").boundingBox();
    return { x: width * across, y: (depth + 0.5) * ROW_HEIGHT };
  }

  /** The tooltip's name and figures, `across` of the way along a row of the flame graph. */
  async frameAt(depth, across) {
    await this.page.hover("#flame", { position: await this.#framePoint(depth, across) });
    return (await this.parts("#tooltip:not([hidden])"))[0]?.slice(0, 2).join(" ");
  }

  async clickFrame(depth, across) {
    await this.page.click("#flame", { position: await this.#framePoint(depth, across) });
  }

  async frameColour(depth, across) {
    const [red, green, blue, alpha] = await this.page.$eval(
      "#flame",
      (canvas, { x, y }) => {
        const copy = new OffscreenCanvas(1, 1).getContext("2d");
        copy.drawImage(canvas, -Math.round(x), -Math.round(y));
        return [...copy.getImageData(0, 0, 1, 1).data];
      },
      await this.#framePoint(depth, across),
    );
    return { red, green, blue, alpha };
  }

  async dragTimeline(from, to) {
    const { x, y, width } = await this.page.locator(".lane canvas").first().boundingBox();
    await this.page.mouse.move(x + width * from, y + 5);
    await this.page.mouse.down();
    await this.page.mouse.move(x + width * to, y + 5, { steps: 2 });
    await this.page.mouse.up();
  }
}
