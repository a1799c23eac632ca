/** Every setting, and their place in the page's address. */

import type { Card } from "./api";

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

const SMOOTHERS = ["add-k", "kneser-ney", "witten-bell", "absolute", "katz"];
const MAX_SEED = 2 ** 32 - 1;

export const randomSeed = (): number => Math.floor(Math.random() * 10_000);

/** What the address says, with a default for anything that is missing or makes no sense. */
export function readAddress(opening: Card["opening"]): Settings {
  const given = new URLSearchParams(location.search);
  const number = (name: string, low: number, high: number, usual: number): number => {
    const value = Number.parseFloat(given.get(name) ?? "");
    return value >= low && value <= high ? value : usual;
  };
  return {
    corpus: given.get("corpus") ?? opening.corpus,
    order: Math.round(number("order", 1, 5, opening.order)),
    smoothing: SMOOTHERS.find((name) => name === given.get("smoothing")) ?? opening.smoothing,
    k: number("k", 0.001, 10, 0.1),
    temperature: number("temperature", 0, 3, 1),
    speed: number("speed", 0.3, 1000, 1.5),
    seed: Math.round(number("seed", 0, MAX_SEED, randomSeed())),
    prompt: given.get("prompt")?.slice(0, 500) ?? "",
    held_out: given.get("held_out")?.slice(0, 4000) ?? null,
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
