/** The server's questions and answers. gramwalk/explorer/queries.py has the same questions. */

export interface ModelQuery {
  corpus: string;
  order: number;
  smoothing: string;
  k: number;
}

export interface HeldOutQuery extends ModelQuery {
  held_out: string | null;
}

/** Where a walk has got to. The page hands it back unchanged. */
export interface Cursor {
  history: string[];
  tokens: number;
}

export interface WalkQuery extends ModelQuery {
  temperature: number;
  seed: number;
  prompt: string;
  cursor: Cursor | null;
  forced: string | null;
  steps: number;
  search: string;
}

export interface Pair {
  history: string[];
  word: string;
  as_bigram: boolean;
}

/** A corpus, and the model that it opens on. */
export interface Card {
  title: string;
  opening: Omit<ModelQuery, "k">;
}

export interface Start {
  state: "starting" | "compiling" | "ready";
  corpora: [Card, ...Card[]];
  max_upload: number;
}

export interface Token {
  word: string;
  probability: number;
  bits: number;
  /** Never seen after its whole context, of which the model then dropped some words to match this order. */
  novel: boolean;
  dropped: number;
  order: number;
  unknown: boolean;
}

export interface Step extends Token {
  cause: "prompt" | "forced" | "drawn";
  context: string[];
  previous: string;
  seen: boolean;
}

export interface HeldOut {
  perplexity: number;
  perplexity_known: number;
  tokens: number;
  unknown: number;
  unknown_share: number;
  shown: Token[];
  text: string;
}

export interface Description {
  card: Card;
  has_counts: boolean;
  info: { order: number; vocabulary_size: number; smoothing: string; k: number | null; fallback_orders: number[] };
  held_out: HeldOut | null;
}

export interface RingView {
  seats: (string | null)[];
  arcs: [from: number, to: number, probability: number][];
  /** Each seat's probability of coming next. */
  next: number[];
  hidden: number;
}

export interface Position {
  steps: Step[];
  cursor: Cursor;
  live_perplexity: number | null;
  context: string[];
  ring: RingView;
  options: { word: string; probability: number; chance: number }[];
}

export interface Curve {
  ks: number[];
  perplexities: number[];
  best: number;
}

export interface Arithmetic {
  context: string[];
  word: string;
  probability: number;
  rule: string;
  numbers: string;
  counts: { count: number; total: number } | null;
}

export interface Examples {
  total: number;
  sentences: [before: string, pair: string, after: string][];
}

interface Routes {
  start: [null, Start];
  model: [HeldOutQuery, Description];
  curve: [HeldOutQuery, Curve | null];
  walk: [WalkQuery, Position];
  arithmetic: [ModelQuery & Pair, Arithmetic];
  examples: [ModelQuery & Pair, Examples];
}

export function ask<Name extends keyof Routes>(name: Name, query: Routes[Name][0]): Promise<Routes[Name][1]> {
  return post(name, JSON.stringify(query));
}

export function upload(content: Blob, name: string, tokenizer: string, encoding: string): Promise<Card> {
  return post(`upload?${new URLSearchParams({ name, tokenizer, encoding })}`, content);
}

async function post<Answer>(path: string, body: BodyInit): Promise<Answer> {
  const response = await fetch(`api/${path}`, { method: "POST", body }).catch(() => {
    throw new Error("The server has stopped. Run “gramwalk explore” again, and then press Play.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
