/** This tab's walk: what to ask the server as the settings change and the clock ticks. */

import { ask, type Cursor, type Curve, type Description, type Position } from "./api";
import type { Settings } from "./settings";

export interface Listener {
  settings(settings: Settings): void;
  model(description: Description): void;
  curve(curve: Curve | null): void;
  /** `isNew` when the walk has started again. */
  position(position: Position, isNew: boolean): void;
  busy(isBusy: boolean): void;
  error(error: Error): void;
  /** Whether the clock should wait, because the user is aiming at something that would move. */
  isHeld(): boolean;
}

type Need = "model" | "curve" | "restart" | "refresh";

/** What each setting makes stale. A new model restarts the walk, so that the live figure never mixes two. */
const NEEDS: Record<keyof Settings, Need[]> = {
  corpus: ["model", "restart", "curve"],
  order: ["model", "restart", "curve"],
  smoothing: ["model", "restart"],
  k: ["model", "restart"],
  held_out: ["model", "curve"],
  seed: ["restart"],
  prompt: ["restart"],
  temperature: ["refresh"],
  speed: [],
  paused: [],
};

const MAX_STEPS = 250; // in one request
const SHORTEST_TICK = 25; // ms
const FIRST_TICK = 250;

export class Session {
  private readonly needs = new Set<Need>(NEEDS.corpus);
  private readonly moves: { forced: string | null; steps: number }[] = [];
  private cursor: Cursor | null = null;
  private search = "";
  private isWalking = false;
  private isCurving = false;
  private lastTick = 0;

  constructor(
    public settings: Settings,
    private readonly listener: Listener,
  ) {}

  start(): void {
    this.change({});
    setInterval(() => this.tick(), SHORTEST_TICK);
  }

  change(changes: Partial<Settings>): void {
    for (const name of Object.keys(changes) as (keyof Settings)[]) {
      if (changes[name] !== this.settings[name]) for (const need of NEEDS[name]) this.needs.add(need);
    }
    this.settings = { ...this.settings, ...changes };
    if (changes.paused === false) this.lastTick = performance.now() - 1000 / this.settings.speed;
    this.listener.settings(this.settings);
    this.work();
  }

  step(): void {
    this.moves.push({ forced: null, steps: 1 });
    this.change({ paused: true });
  }

  take(word: string): void {
    this.moves.push({ forced: word, steps: 0 });
    this.lastTick = performance.now();
    this.work();
  }

  reset(): void {
    this.needs.add("restart");
    this.work();
  }

  find(search: string): void {
    this.search = search.trim();
    this.needs.add("refresh");
    this.work();
  }

  private tick(): void {
    const now = performance.now();
    const interval = 1000 / this.settings.speed;
    if (this.settings.paused || document.hidden || this.listener.isHeld()) {
      this.lastTick = Math.max(this.lastTick, now - interval);
      return;
    }
    const due = Math.floor((now - this.lastTick) / interval);
    if (due < 1 || this.isWalking) return;
    // After a delay, a slow walk does not catch up: each of its hops should be seen.
    const steps = Math.min(due, Math.ceil(this.settings.speed / 4), MAX_STEPS);
    this.lastTick = steps < due ? now : this.lastTick + steps * interval;
    this.moves.push({ forced: null, steps });
    this.work();
  }

  /** One request at a time, always for the latest settings, so that a dragged slider never builds a queue. */
  private async work(): Promise<void> {
    if (this.isWalking) return;
    this.isWalking = true;
    this.listener.busy(true);
    try {
      while (this.moves.length || [...this.needs].some((need) => need !== "curve")) await this.exchange();
      this.drawCurve();
    } catch (error) {
      this.fail(error);
    } finally {
      this.isWalking = false;
      this.listener.busy(false);
    }
  }

  private async exchange(): Promise<void> {
    const { settings, needs } = this;
    const asked = (["model", "restart", "refresh"] as const).filter((need) => needs.delete(need));
    const isNew = asked.includes("restart");
    if (isNew) this.moves.length = 0;
    const move = this.moves.shift() ?? { forced: null, steps: 0 };
    const [description, position] = await Promise.all([
      asked.includes("model") ? ask("model", settings) : null,
      ask("walk", { ...settings, ...move, cursor: isNew ? null : this.cursor, search: this.search }),
    ]).catch((error) => {
      for (const need of asked) needs.add(need); // for the next try
      throw error;
    });
    this.cursor = position.cursor;
    if (isNew) this.lastTick = performance.now() - Math.max(0, 1000 / settings.speed - FIRST_TICK);
    if (description) this.listener.model(description);
    this.listener.position(position, isNew);
  }

  /** The curve takes many models, so it is fetched beside the walk and does not hold it up. */
  private async drawCurve(): Promise<void> {
    if (this.isCurving) return;
    this.isCurving = true;
    try {
      while (this.needs.delete("curve")) {
        this.listener.curve(null);
        const curve = await ask("curve", this.settings);
        if (!this.needs.has("curve")) this.listener.curve(curve);
      }
    } catch (error) {
      this.needs.add("curve");
      this.fail(error);
    } finally {
      this.isCurving = false;
    }
  }

  private fail(error: unknown): void {
    this.moves.length = 0;
    this.settings = { ...this.settings, paused: true };
    this.listener.settings(this.settings);
    this.listener.error(error as Error);
  }
}
