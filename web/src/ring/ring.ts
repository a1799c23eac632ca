/** The ring of words: what it shows for each position of the walk, and the walker's hop between them. */

import { Color, ColorManagement, type CubicBezierCurve3, Vector2, type Vector3 } from "three";
import type { Pair, Position, Step } from "../api";
import { byId, cssColour, reducedMotion } from "../dom";
import type { Point, WordActions } from "../panels/inspector";
import { type Arc, Arcs } from "./arcs";
import { type Dot, Dots, Shape } from "./dots";
import { Labels } from "./labels";
import { arcCurve, rimCurve, seatPosition } from "./shapes";
import { Stage } from "./stage";

export interface ArcActions {
  explain(pair: Pair, at: Point): void;
  leave(): void;
  quote(pair: Pair): void;
}

const MAX_SEATS = 64;
const LONGEST_HOP = 480; // ms
const SHORTEST_HOP = 40;
const REACH = 6; // how near to an arc a pointer must be, in CSS pixels
const TAIL = 7; // dots behind the walker

ColorManagement.enabled = false; // the shaders use CSS colours as they are
const colour = (name: string) => new Color(cssColour(name));

/** Brighter and thicker for a likelier pair. */
const strength = (probability: number, faintest: number, brightest: number, widest: number) => ({
  opacity: faintest + (brightest - faintest) * Math.sqrt(probability),
  width: 0.8 + widest * probability ** 0.75,
});

export class Ring {
  private readonly canvas = byId<HTMLCanvasElement>("canvas");
  private readonly stage = new Stage(this.canvas, (now, viewChanged) => this.animate(now, viewChanged));
  private readonly pairs = new Arcs(MAX_SEATS ** 2, this.stage.uniforms);
  private readonly highlights = new Arcs(3 * MAX_SEATS, this.stage.uniforms);
  private readonly dots = new Dots(MAX_SEATS + TAIL + 1);
  private readonly labels: Labels;
  private readonly colours = {
    word: colour("word"),
    marker: colour("marker"),
    current: colour("current"),
    unseen: colour("unseen"),
    trail: colour("text"),
    dropped: colour("muted"),
  };
  private readonly curves = new Map<number, CubicBezierCurve3>();
  private position?: Position;
  private lastStep?: Step;
  private hop?: { legs: CubicBezierCurve3[]; start: number; duration: number };
  private pointedAt?: [from: number, to: number];

  /** Throws if there is no WebGL. */
  constructor(words: WordActions, arcs: ArcActions) {
    this.labels = new Labels(words);
    [this.pairs, this.highlights, this.dots].forEach((layer, order) => {
      layer.renderOrder = order;
      this.stage.scene.add(layer);
    });
    this.listen(arcs);
  }

  show(position: Position, isNew: boolean, tokensPerSecond: number): void {
    const { seats, arcs } = position.ring;
    const isResized = seats.length !== this.seats.length;
    if (isResized) this.curves.clear();
    this.position = position;
    this.labels.setWords(seats);
    const faintness = Math.min(1, (150 / arcs.length) ** 0.5); // many arcs must not add up to a blur
    const look = (probability: number) => strength(probability, 0.05 * faintness, 0.55, 2.6);
    this.pairs.set(
      arcs.map(([from, to, p]) => ({ curve: this.curve(from, to), colour: this.colours.word, ...look(p) })),
    );

    const step = position.steps.at(-1);
    if (step || isNew) {
      this.lastStep = step;
      const duration = Math.min(LONGEST_HOP, 650 / tokensPerSecond);
      const isAnimated = step && duration >= SHORTEST_HOP && !reducedMotion.matches;
      this.hop = isAnimated ? { legs: this.legsOf(step), start: performance.now(), duration } : undefined;
    }
    this.highlight();
    const size = `${seats.filter(Boolean).length} words and ${arcs.length} arcs`;
    this.canvas.ariaLabel = `A ring of ${size}. The walker is at ${position.cursor.history.at(-1)}.`;
    this.stage.redraw(isResized);
  }

  private get seats(): (string | null)[] {
    return this.position?.ring.seats ?? [];
  }

  private get walkerSeat(): number {
    return this.seats.indexOf(this.position?.cursor.history.at(-1) ?? "<s>");
  }

  private curve(from: number, to: number): CubicBezierCurve3 {
    const key = from * MAX_SEATS + to;
    const curve = this.curves.get(key) ?? arcCurve(from, to, this.seats.length);
    this.curves.set(key, curve);
    return curve;
  }

  /** The seats that a step's n-gram runs through, or at least its hop does. Old guests may have lost theirs: -1. */
  private pathOf(step: Step): number[] {
    const before = step.context.length ? step.context : [step.previous];
    return [...before, step.unknown ? "<unk>" : step.word].map((word) => this.seats.indexOf(word));
  }

  private legsOf(step: Step): CubicBezierCurve3[] {
    const [from = 0, to = 0] = this.pathOf(step).slice(-2);
    return [this.curve(from, to), ...(step.word === "</s>" ? [this.curve(to, 0)] : [])];
  }

  /** The trail behind the walker and, once it has landed, the ways on. */
  private highlight(): void {
    if (!this.position) return;
    const { arcs, next } = this.position.ring;
    const waysOn = this.hop ? [] : arcs.filter(([from]) => from === this.walkerSeat);
    const lit: Arc[] = waysOn.map(([from, to]) => {
      return { curve: this.curve(from, to), colour: this.colours.current, ...strength(next[to] ?? 0, 0.45, 1.3, 7) };
    });
    const rimLook = { colour: this.colours.word, opacity: 0.22, width: 1, headless: true };
    const rim = [0, 1, 2, 3].map((quarter) => ({ curve: rimCurve(quarter), ...rimLook }));
    const pointed = this.pointedAt && { curve: this.curve(...this.pointedAt), colour: this.colours.trail };
    this.highlights.set([...rim, ...this.trail(), ...lit, ...(pointed ? [{ ...pointed, opacity: 1, width: 3 }] : [])]);

    const context = new Set(this.position.context);
    const reachable = new Set(waysOn.map(([, to]) => to));
    this.labels.setRoles((seat) => {
      if (seat === this.walkerSeat) return "current";
      if (context.has(this.seats[seat] ?? "")) return "context";
      if (reachable.has(seat)) return "reachable";
      return this.isMarker(seat) ? "marker" : "";
    });
  }

  private trail(): Arc[] {
    const step = this.lastStep;
    if (!step) return [];
    const path = this.pathOf(step);
    return path.slice(1).flatMap((to, index) => {
      const from = path[index] ?? -1;
      if (from < 0 || to < 0) return [];
      const curve = this.curve(from, to);
      const isHop = index === path.length - 2;
      if (isHop && !step.seen) return { curve, colour: this.colours.unseen, opacity: 1, width: 3, dashed: true };
      const isDropped = !isHop && index < step.dropped;
      if (isDropped) return { curve, colour: this.colours.dropped, opacity: 0.9, width: 1.5, dashed: true };
      return { curve, colour: this.colours.trail, opacity: 0.9, width: 2.2 };
    });
  }

  private isMarker(seat: number): boolean {
    return seat === 0 || seat === this.seats.length - 1;
  }

  private animate(now: number, viewChanged: boolean): boolean {
    const nodes = this.seats.map((_, seat) => seatPosition(seat, this.seats.length));
    if (!nodes.length) return false;
    if (viewChanged) this.labels.place(nodes.map((node) => this.stage.project(node)));
    if (this.hop && now >= this.hop.start + this.hop.duration) {
      this.hop = undefined;
      this.highlight();
    }
    const scale = this.stage.uniforms.scale.value;
    const dots: Dot[] = nodes.map((position, seat) => {
      if (this.isMarker(seat)) return { position, colour: this.colours.marker, size: 16 * scale, shape: Shape.Diamond };
      return { position, colour: this.colours.word, size: (this.seats[seat] ? 9 : 4) * scale, shape: Shape.Disc };
    });
    for (let behind = this.hop ? TAIL : 0; behind >= 0; behind--) {
      const size = (behind ? 34 - 4 * behind : 64) * scale;
      dots.push({ position: this.walkerAt(now, behind), colour: this.colours.current, size, shape: Shape.Glow });
    }
    this.dots.set(dots, this.stage.pixelRatio);
    return this.hop !== undefined;
  }

  private walkerAt(now: number, behind: number): Vector3 {
    const time = this.hop ? Math.max(0, (now - this.hop.start) / this.hop.duration - 0.016 * behind) : 0;
    const progress = time * time * (3 - 2 * time) * (this.hop?.legs.length ?? 0);
    const leg = this.hop?.legs[Math.floor(progress)];
    return leg?.getPoint(progress % 1) ?? seatPosition(this.walkerSeat, this.seats.length);
  }

  private listen(actions: ArcActions): void {
    let pressedAt = new Vector2();
    const spot = (event: MouseEvent) => new Vector2(event.offsetX, event.offsetY);
    const pointAt = (arc?: [number, number]) => {
      this.pointedAt = arc;
      this.canvas.style.cursor = arc ? "pointer" : "";
      this.highlight();
      this.stage.redraw();
      if (!arc) actions.leave();
    };
    this.canvas.addEventListener("pointermove", (event) => {
      const arc = event.buttons ? undefined : this.arcNear(spot(event));
      if (arc) actions.explain(this.pairOf(arc), event);
      if (String(arc) !== String(this.pointedAt)) pointAt(arc);
    });
    this.canvas.addEventListener("pointerleave", () => pointAt());
    this.canvas.addEventListener("pointerdown", (event) => {
      pressedAt = spot(event);
    });
    this.canvas.addEventListener("click", (event) => {
      const arc = pressedAt.distanceTo(spot(event)) < REACH ? this.arcNear(spot(event)) : undefined;
      if (arc) actions.quote(this.pairOf(arc));
    });
  }

  /** A lit arc stands for the whole context; any other for a pair. */
  private pairOf([from, to]: [number, number]): Pair {
    const history = from === this.walkerSeat ? this.position?.cursor.history : undefined;
    return { history: history ?? [this.seats[from] ?? ""], word: this.seats[to] ?? "", as_bigram: !history };
  }

  /** The arc under a pointer. Among several, a likelier or lit one wins. */
  private arcNear(pointer: Vector2): [from: number, to: number] | undefined {
    let [best, least]: [[number, number] | undefined, number] = [undefined, Infinity];
    for (const [from, to, probability] of this.position?.ring.arcs ?? []) {
      const points = this.curve(from, to).getPoints(12);
      const distance = distanceToLine(
        pointer,
        points.map((point) => this.stage.project(point)),
      );
      const score = distance - REACH * (from === this.walkerSeat ? 1 : Math.sqrt(probability));
      if (distance < REACH && score < least) [best, least] = [[from, to], score];
    }
    return best;
  }
}

function distanceToLine(point: Vector2, corners: Vector2[]): number {
  const distances = corners.slice(1).map((end, index) => {
    const start = corners[index] ?? end;
    const [segment, offset] = [end.clone().sub(start), point.clone().sub(start)];
    const share = Math.min(1, Math.max(0, offset.dot(segment) / segment.lengthSq() || 0));
    return offset.distanceTo(segment.multiplyScalar(share));
  });
  return Math.min(...distances);
}
