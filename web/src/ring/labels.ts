/** A button for each word on the ring. Labels point outwards, and slant only as much as keeps them apart. */

import type { Vector2 } from "three";
import { byId, element } from "../dom";
import { type WordActions, wireWord } from "../panels/inspector";

const GAP = 10; // from a node to its label, in CSS pixels

export class Labels {
  private readonly container = byId("labels");
  private buttons: HTMLButtonElement[] = [];

  constructor(private readonly actions: WordActions) {}

  setWords(seats: (string | null)[]): void {
    if (seats.length !== this.buttons.length) {
      this.buttons = seats.map(() => this.newButton());
      this.container.replaceChildren(...this.buttons);
    }
    this.buttons.forEach((button, seat) => {
      const word = seats[seat] ?? "";
      if (button.textContent !== word) button.textContent = word;
      button.hidden = !word;
      button.disabled = word === "<s>";
    });
  }

  /** Give each seat's label a role, which is its CSS class. */
  setRoles(roleOf: (seat: number) => string): void {
    this.buttons.forEach((button, seat) => {
      button.className = roleOf(seat);
    });
  }

  /** `nodes` are the seats' places on screen. */
  place(nodes: Vector2[]): void {
    const lineHeight = this.buttons[0]?.offsetHeight ?? 0;
    let last: Vector2 | undefined;
    this.buttons.forEach((button, seat) => {
      const [before, node, after] = [nodes.at(seat - 1), nodes[seat], nodes[(seat + 1) % nodes.length]];
      if (!before || !node || !after) return;
      const along = after.clone().sub(before).divideScalar(2); // clockwise, so outwards is to its left
      const side = along.y >= 0 ? 1 : -1;
      const steepness = Math.atan2(-along.x, Math.abs(along.y));
      // Neighbours are `spacing × cos(the angle between label and outwards)` apart.
      const leeway = Math.acos(Math.min(1, (1.35 * lineHeight) / along.length()));
      const slant = steepness * (1 - leeway / (Math.PI / 2));
      const [x, y] = [node.x + GAP * side * Math.cos(steepness), node.y + GAP * Math.sin(steepness)];
      const anchor = side > 0 ? "0" : "-100%";
      button.style.transform = `translate(${x}px, ${y}px) rotate(${side * slant}rad) translate(${anchor}, -50%)`;
      // Seen edge on, some seats are too close for any slant.
      const isCrowded = last !== undefined && last.distanceTo(node) < 0.85 * lineHeight;
      button.style.visibility = isCrowded ? "hidden" : "";
      if (!isCrowded) last = node;
    });
  }

  private newButton(): HTMLButtonElement {
    const button = element("button");
    button.dir = "auto";
    wireWord(button, () => button.textContent ?? "", this.actions);
    return button;
  }
}
