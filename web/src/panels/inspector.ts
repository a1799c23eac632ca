/** The arithmetic that appears on pointing at a word or an arc, and the sentences behind a pair. */

import { type Arithmetic, ask, type ModelQuery, type Pair } from "../api";
import { byId, element } from "../dom";
import * as format from "../format";

export interface Point {
  x: number;
  y: number;
}

/** What can be done with a word, as the one that comes next. */
export interface WordActions {
  take(word: string): void;
  explain(word: string, at: Point): void;
  quote(word: string): void;
}

const tooltip = byId("tooltip");
let explaining = "";
let explainWordAgain: (() => void) | undefined;

export function wireWord(button: HTMLElement, word: () => string, actions: WordActions): void {
  const explain = () => {
    const { left, bottom } = button.getBoundingClientRect();
    explainWordAgain = explain;
    actions.explain(word(), { x: left, y: bottom });
  };
  button.setAttribute("aria-describedby", tooltip.id);
  button.addEventListener("pointerenter", explain);
  button.addEventListener("focus", () => button.matches(":focus-visible") && explain());
  button.addEventListener("pointerleave", hideArithmetic);
  button.addEventListener("blur", hideArithmetic);
  button.addEventListener("click", () => {
    hideArithmetic();
    actions.take(word());
  });
}

export async function showArithmetic(query: ModelQuery & Pair, at: Point): Promise<void> {
  const key = JSON.stringify(query);
  if (key === explaining) return;
  explaining = key;
  const answer = await ask("arithmetic", query);
  if (key !== explaining) return;
  tooltip.replaceChildren(...linesOf(answer));
  tooltip.hidden = false;
  const { width, height } = tooltip.getBoundingClientRect();
  const isBeside = at.x + width + 20 > innerWidth && at.x > width + 20; // clear of the bars, if there is room
  const left = isBeside ? at.x - width - 16 : Math.min(at.x + 10, innerWidth - width - 4);
  tooltip.style.left = `${Math.max(4, left)}px`;
  tooltip.style.top = `${at.y + height + 16 < innerHeight ? at.y + 12 : at.y - height - 40}px`;
}

/** After the walker has moved. A word's arithmetic follows it; an arc's holds until the walk restarts. */
export function refreshArithmetic(isNew: boolean): void {
  if (explainWordAgain) explainWordAgain();
  else if (isNew) hideArithmetic();
}

export function hideArithmetic(): void {
  explainWordAgain = undefined;
  explaining = "";
  tooltip.hidden = true;
}

export async function showExamples(query: ModelQuery & Pair, hasCounts: boolean): Promise<void> {
  const { total, sentences } = await ask("examples", query);
  const pair = `“${query.history.at(-1)} ${query.word}”`;
  byId("examples-title").textContent = hasCounts
    ? `${pair} is in ${format.count(total)} training sentence${total === 1 ? "" : "s"}`
    : `A saved model does not hold its sentences, so there are none to show for ${pair}`;
  const items = sentences.map(([before, middle, after]) => {
    return element("li", "", element("bdi", "", `${before} `, element("mark", "", middle), ` ${after}`));
  });
  byId("examples-list").replaceChildren(...items);
  hideArithmetic();
  byId<HTMLDialogElement>("examples").showModal();
}

function linesOf({ context, word, probability, rule, numbers, counts }: Arithmetic): HTMLElement[] {
  const given = context.join(" ");
  const lines = [
    element("b", "", "p(", element("bdi", "", word), given && " | ", element("bdi", "", given), ")"),
    element("div", "note", `= ${rule}`),
    element("div", "sum", numbers && `= ${numbers} `, "= ", element("b", "", probability.toPrecision(3))),
  ];
  if (!counts) return [...lines, element("div", "note", "A saved model has no counts to show.")];
  if (!counts.total) return lines;
  const times = `${format.count(counts.count)} of ${format.count(counts.total)}`;
  const fact = given ? `In training it followed “${given}” ${times} times.` : `In training it is ${times} tokens.`;
  return [...lines, element("div", "note", fact)];
}

document.addEventListener("keydown", (event) => event.key === "Escape" && hideArithmetic());
