/** Every setting, and their place in the page's address. */

import type { Card } from "./api";
import { byId, input } from "./dom";

export interface Settings {
  corpus: string;
  order: number;
  smoothing: string;
  k: number;
  temperature: number;
  speed: number;
  seed: number;
  prompt: string;
  held_out: string | null;
  paused: boolean;
}

export const fromLogSlider = (position: string): number => Number((10 ** Number(position)).toPrecision(2));
export const randomSeed = (): number => Math.floor(Math.random() * 10_000);

/** What the address says, with a default for anything that is missing or that its control could not give. */
export function readAddress(opening: Card["opening"]): Settings {
  const given = new URLSearchParams(location.search);
  const number = (name: string, usual: number, valueAt: (position: string) => number = Number): number => {
    const value = Number.parseFloat(given.get(name) ?? "");
    return value >= valueAt(input(name).min) && value <= valueAt(input(name).max) ? value : usual;
  };
  const smoothers = Array.from(byId<HTMLSelectElement>("smoothing").options, (option) => option.value);
  return {
    corpus: given.get("corpus") ?? opening.corpus,
    order: Math.round(number("order", opening.order)),
    smoothing: smoothers.find((name) => name === given.get("smoothing")) ?? opening.smoothing,
    k: number("k", 0.1, fromLogSlider),
    temperature: number("temperature", 1),
    speed: number("speed", 1.5, fromLogSlider),
    seed: Math.round(number("seed", randomSeed())),
    prompt: given.get("prompt")?.slice(0, input("prompt").maxLength) ?? "",
    held_out: given.get("held_out")?.slice(0, input("held-out-text").maxLength) ?? null,
    paused: given.has("paused"),
  };
}

let pendingWrite = 0;

/** After a moment, because browsers refuse to have the address rewritten at the rate of a slider. */
export function writeAddress({ paused, prompt, held_out, ...others }: Settings): void {
  const query = new URLSearchParams(Object.entries(others).map(([name, value]) => [name, String(value)]));
  if (prompt) query.set("prompt", prompt);
  if (held_out !== null) query.set("held_out", held_out);
  if (paused) query.set("paused", "1");
  clearTimeout(pendingWrite);
  pendingWrite = window.setTimeout(() => history.replaceState(null, "", `?${query}${location.hash}`), 150);
}
