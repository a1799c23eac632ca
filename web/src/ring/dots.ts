/** The nodes and the walker's glow, in one draw call. */

import {
  BufferGeometry,
  type Color,
  InterleavedBuffer,
  InterleavedBufferAttribute,
  Points,
  ShaderMaterial,
  type Vector3,
} from "three";

export enum Shape {
  Disc,
  Diamond,
  Glow,
}

export interface Dot {
  position: Vector3;
  colour: Color;
  /** In CSS pixels. */
  size: number;
  shape: Shape;
}

const STRIDE = 8;

const VERTEX = `
  attribute vec3 tint;
  attribute vec2 form;
  varying vec3 colour;
  flat varying vec2 look;

  void main() {
    gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
    gl_PointSize = form.x;
    colour = tint;
    look = form;
  }`;

const FRAGMENT = `
  varying vec3 colour;
  flat varying vec2 look;

  void main() {
    vec2 offset = abs(2.0 * gl_PointCoord - 1.0);
    float reach = look.y == ${Shape.Diamond}.0 ? offset.x + offset.y : length(offset);
    float halo = pow(max(1.0 - reach, 0.0), 2.0), core = 1.0 - smoothstep(0.1, 0.2, reach);
    gl_FragColor = look.y == ${Shape.Glow}.0
      ? vec4(mix(colour, vec3(1.0), core), min(1.5 * halo, 1.0))
      : vec4(colour, clamp((1.0 - reach) * look.x / 2.0, 0.0, 1.0));
  }`;

export class Dots extends Points<BufferGeometry, ShaderMaterial> {
  private readonly vertices: InterleavedBuffer;

  constructor(capacity: number) {
    const shaders = { vertexShader: VERTEX, fragmentShader: FRAGMENT };
    super(new BufferGeometry(), new ShaderMaterial({ ...shaders, transparent: true, depthTest: false }));
    this.frustumCulled = false;
    this.vertices = new InterleavedBuffer(new Float32Array(capacity * STRIDE), STRIDE);
    this.geometry.setAttribute("position", new InterleavedBufferAttribute(this.vertices, 3, 0));
    this.geometry.setAttribute("tint", new InterleavedBufferAttribute(this.vertices, 3, 3));
    this.geometry.setAttribute("form", new InterleavedBufferAttribute(this.vertices, 2, 6));
  }

  set(dots: Dot[], pixelRatio: number): void {
    dots.forEach(({ position, colour, size, shape }, index) => {
      this.vertices.set([...position, ...colour, size * pixelRatio, shape], index * STRIDE);
    });
    this.vertices.needsUpdate = true;
    this.geometry.setDrawRange(0, dots.length);
  }
}
