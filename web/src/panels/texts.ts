/** The generated and the held-out text, coloured by surprise, and the line that tells of the latest hop. */

import type { HeldOut, Step, Token } from "../api";
import { byId, element, say } from "../dom";
import * as format from "../format";

const KEPT_TOKENS = 400;
const SURPRISE_BITS = [2, 4, 6, 9]; // where each deeper colour begins

const generated = byId("generated");

export function showSteps(steps: Step[], isNew: boolean): void {
  const isFollowing = isNew || generated.scrollTop + generated.clientHeight >= generated.scrollHeight - 30;
  if (isNew) generated.replaceChildren(opening(), " ");
  for (const step of steps) {
    generated.append(chip(step, step.cause), " ");
    if (step.word === "</s>") generated.append(opening(), " ");
  }
  generated.dir = directionOf(generated.textContent);
  while (generated.childElementCount > KEPT_TOKENS) generated.firstChild?.remove();
  if (isFollowing) generated.scrollTop = generated.scrollHeight;
}

export function showHeldOut(heldOut: HeldOut | null, typed: string | null): void {
  const tokens = heldOut?.shown ?? [];
  const opens = (index: number) => index === 0 || tokens[index - 1]?.word === "</s>";
  const chips = tokens.flatMap((token, index) => (opens(index) ? [opening(), chip(token)] : [chip(token)]));
  byId("held-out-tokens").replaceChildren(...chips.flatMap((made) => [made, " "]));
  byId("held-out-tokens").dir = directionOf(byId("held-out-tokens").textContent);
  const editor = byId<HTMLTextAreaElement>("held-out-text");
  if (document.activeElement !== editor) editor.value = typed ?? heldOut?.text ?? "";
  byId("restore").hidden = typed === null;
  say(byId("held-out-note"), heldOut ? summary(heldOut) : "There is no held-out text yet: type some.");
}

export function tellStory(step: Step | undefined): void {
  const story = byId("story");
  if (!step) {
    story.replaceChildren(element("span", "note", "The walker is at the start of a sentence."));
    return;
  }
  const context = step.context.flatMap((word, index) => [element(index < step.dropped ? "s" : "span", "", word), " "]);
  const hop = element("span", "hop", ...context, "→ ", element("b", "", element("bdi", "", step.word)));
  const note = element("span", step.novel ? "note unseen" : "note", reason(step));
  story.replaceChildren(hop, ` ${format.percent(step.probability)} `, note);
}

function reason(step: Step): string {
  if (step.unknown) return "not in the vocabulary, so it counts as <unk>";
  if (!step.novel) return step.context.length ? "seen in training" : "with no context";
  if (!step.dropped) return "never seen: only k gives it a chance";
  return `never seen: backed off to order ${step.order}`;
}

function summary({ tokens, shown, unknown, unknown_share, perplexity_known }: HeldOut): string {
  const part = shown.length < tokens ? `Editing keeps only what is shown: ${shown.length} of ` : "";
  if (!unknown) return `${part}${format.count(tokens)} tokens, all known.`;
  const unknowns = `${format.count(unknown)} unknown (${format.percent(unknown_share)} of the words)`;
  const known = unknown_share < 1 ? ` On known words: ${format.perplexity(perplexity_known)}.` : "";
  const isPunctuated = shown.some((token) => token.unknown && /\p{L}[.,;:!?]$/u.test(token.word));
  const hint = isPunctuated ? " Punctuation counts as part of its word here." : "";
  return `${part}${format.count(tokens)} tokens, ${unknowns}.${known}${hint}`;
}

/** Each token is isolated, so the browser cannot tell by itself that a text runs from right to left. */
function directionOf(tokens: string | null): "ltr" | "rtl" {
  const firstLetter = tokens?.replace(/<\/?s>|<unk>/g, "").match(/\p{L}/u)?.[0] ?? "";
  return /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}]/u.test(firstLetter) ? "rtl" : "ltr";
}

function opening(): HTMLElement {
  return element("bdi", "token marker", "<s>");
}

function chip(token: Token, cause = ""): HTMLElement {
  const made = element("bdi", `token ${cause}`, token.word);
  made.classList.toggle("marker", token.word === "</s>");
  made.classList.toggle("unknown", token.unknown);
  made.classList.toggle("novel", token.novel);
  made.dataset.surprise = String(SURPRISE_BITS.filter((bits) => token.bits >= bits).length);
  made.dataset.order = String(token.order);
  made.title = `${format.percent(token.probability)}, ${token.bits.toFixed(1)} bits, order ${token.order} matched`;
  return made;
}
