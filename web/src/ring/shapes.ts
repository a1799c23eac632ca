/** Where things are: seats on a level ring of radius 1, and arcs that vault between them. */

import { CubicBezierCurve3, Vector3 } from "three";

const UP = new Vector3(0, 1, 0);

/** Clockwise from the near side, seen from above. */
export function seatPosition(seat: number, seats: number): Vector3 {
  const angle = (2 * Math.PI * (seat + 0.5)) / seats;
  return new Vector3(-Math.sin(angle), 0, Math.cos(angle));
}

/** A quarter of the ring itself. */
export function rimCurve(quarter: number): CubicBezierCurve3 {
  const [from, to] = [seatPosition(quarter, 4), seatPosition(quarter + 1, 4)];
  const handle = 0.5523; // makes the curve a circle's, to within 0.03%
  return new CubicBezierCurve3(
    from,
    from.clone().addScaledVector(to, handle),
    to.clone().addScaledVector(from, handle),
    to,
  );
}

/** It bows to its own right, so that the two directions of a pair stay apart. */
export function arcCurve(fromSeat: number, toSeat: number, seats: number): CubicBezierCurve3 {
  const [from, to] = [seatPosition(fromSeat, seats), seatPosition(toSeat, seats)];
  if (fromSeat === toSeat) {
    const handle = (side: number) =>
      from.clone().cross(UP).multiplyScalar(side).addScaledVector(from, 0.7).addScaledVector(UP, 0.12);
    return new CubicBezierCurve3(from, handle(0.15), handle(-0.15), to);
  }
  const length = from.distanceTo(to);
  const bow = to
    .clone()
    .sub(from)
    .cross(UP)
    .multiplyScalar(0.05)
    .addScaledVector(UP, 0.02 + 0.15 * length);
  const handle = (share: number) => from.clone().lerp(to, share).multiplyScalar(0.72).add(bow);
  return new CubicBezierCurve3(from, handle(0.25), handle(0.75), to);
}
