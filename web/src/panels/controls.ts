/** The settings form and the play buttons. */

import type { Card, Description } from "../api";
import { byId, input, say } from "../dom";
import * as format from "../format";
import type { Session } from "../session";
import { fromLogSlider, randomSeed, type Settings } from "../settings";

const ORDER_NAMES = ["unigram", "bigram", "trigram"];

const corpora = byId<HTMLSelectElement>("corpus");

export class Controls {
  private saved: Description["info"] | null = null;
  private readonly cards = new Map<string, Card>();
  private fallbacks: number[] = [];

  constructor(
    private readonly session: Session,
    standing: Card[],
  ) {
    for (const card of standing) this.list(card);
    corpora.addEventListener("change", () => this.open(this.cards.get(corpora.value)));
    const on = (id: string, event: string, read: (value: string) => Partial<Settings>) =>
      byId(id).addEventListener(event, () => input(id).reportValidity() && session.change(read(input(id).value)));
    on("order", "input", (order) => ({ order: Number(order) }));
    on("smoothing", "change", (smoothing) => ({ smoothing }));
    on("k", "input", (position) => ({ smoothing: "add-k", k: fromLogSlider(position) }));
    on("temperature", "input", (temperature) => ({ temperature: Number(temperature) }));
    on("speed", "input", (position) => ({ speed: fromLogSlider(position) }));
    on("prompt", "change", (prompt) => ({ prompt }));
    on("seed", "change", (seed) => ({ seed: Number(seed) }));
    on("new-seed", "click", () => ({ seed: randomSeed() }));
    on("play", "click", () => ({ paused: !session.settings.paused }));
    byId("step").addEventListener("click", () => session.step());
    byId("reset").addEventListener("click", () => session.reset());
    byId("controls").addEventListener("submit", (event) => event.preventDefault());
    document.addEventListener("keydown", (event) => {
      if (event.key !== " " || !(event.target === document.body || event.target === byId("canvas"))) return;
      event.preventDefault();
      byId("play").click();
    });
  }

  /** Between corpora that open on the same model, the user's own choice of model stays. */
  open(card?: Card): void {
    if (!card) return;
    const isAlike = card.opening.smoothing === this.cards.get(this.session.settings.corpus)?.opening.smoothing;
    this.list(card);
    this.session.change({ ...(isAlike ? { corpus: card.opening.corpus } : card.opening), held_out: null, prompt: "" });
  }

  showModel({ card, has_counts, info }: Description): void {
    this.list(card);
    this.saved = has_counts ? null : info;
    this.fallbacks = info.fallback_orders;
    this.show(this.session.settings);
  }

  show(settings: Settings): void {
    const { order, smoothing, k } = this.saved ?? settings;
    const usesK = smoothing === "add-k" && k !== null;
    corpora.value = settings.corpus;
    input("smoothing").value = smoothing;
    slider("order", order, `${order}: ${ORDER_NAMES[order - 1] ?? `${order}-gram`}`);
    slider("k", Math.log10(k ?? settings.k), usesK ? format.k(k) : "–");
    slider("temperature", settings.temperature, settings.temperature.toFixed(2));
    slider("speed", Math.log10(settings.speed), `${format.rough(settings.speed)} tok/s`);
    for (const id of ["prompt", "seed"] as const) {
      if (document.activeElement !== input(id)) input(id).value = String(settings[id]);
    }
    byId("play").textContent = settings.paused ? "Play" : "Pause";
    byId<HTMLFieldSetElement>("model-controls").disabled = this.saved !== null;
    say(byId("model-note"), this.note(usesK));
  }

  private list(card: Card): void {
    if (!this.cards.has(card.opening.corpus)) corpora.append(new Option(card.title, card.opening.corpus));
    this.cards.set(card.opening.corpus, card);
  }

  private note(usesK: boolean): string {
    if (this.saved) return "These are fixed: a saved model has no counts to smooth again.";
    if (usesK) return "";
    const orders = this.fallbacks.join(", ");
    return `Moving k switches to add-k.${orders && ` The counts are too few for the usual discounts at order ${orders}.`}`;
  }
}

function slider(id: string, position: number, label: string): void {
  // Values are rounded, so writing one back to the slider in use would pull it against its user.
  if (document.activeElement !== input(id)) input(id).value = String(position);
  input(id).ariaValueText = byId(`${id}-value`).textContent = label;
}
