/** The next-word bars. Rows are reused, so that focus stays put as the walker moves. */

import type { Position } from "../api";
import { byId, element, say } from "../dom";
import * as format from "../format";
import { type WordActions, wireWord } from "./inspector";

const list = byId("options");
const canHover = matchMedia("(hover: hover)");

class Row {
  word = "";
  readonly name = element("bdi", "word");
  readonly bars = [element("i", "bar model"), element("i", "bar tempered")] as const;
  readonly values = [element("span", "model"), element("span", "tempered")] as const;
  readonly take = element(
    "button",
    "option",
    this.name,
    element("span", "bars", ...this.bars),
    element("span", "values", ...this.values),
  );
  readonly quote = element("button", "quote", "“”");
  readonly item = element("li", "", this.take, this.quote);
}

export class Options {
  private readonly rows: Row[] = [];

  constructor(private readonly actions: WordActions) {}

  /** Whether the user is aiming at a row. */
  get isAimedAt(): boolean {
    return (canHover.matches && list.matches(":hover")) || list.querySelector(":focus-visible") !== null;
  }

  show({ options, context, cursor }: Position): void {
    byId("context").replaceChildren(context.length ? "after " : "", element("bdi", "", context.join(" ")));
    while (this.rows.length < options.length) this.addRow();
    const longest = Math.max(...options.flatMap(({ probability, chance }) => [probability, chance]));
    this.rows.forEach((row, index) => {
      const option = options[index];
      row.item.hidden = !option;
      if (!option) return;
      row.word = row.name.textContent = option.word;
      row.quote.title = row.quote.ariaLabel = `Sentences with “${cursor.history.at(-1)} ${option.word}”`;
      for (const [bar, value] of [
        [0, option.probability],
        [1, option.chance],
      ] as const) {
        row.bars[bar].style.width = `${(100 * value) / longest}%`;
        row.values[bar].textContent = format.percent(value);
      }
    });
    say(byId("options-note"), options.length ? "Click a word to take it. The walker waits." : "No such word.");
  }

  private addRow(): void {
    const row = new Row();
    wireWord(row.take, () => row.word, this.actions);
    row.quote.addEventListener("click", () => this.actions.quote(row.word));
    list.append(row.item);
    this.rows.push(row);
  }
}
