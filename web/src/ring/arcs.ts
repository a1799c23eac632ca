/** Any number of directed arcs in one draw call: each is a ribbon that faces the camera, with an arrowhead. */

import {
  type Color,
  type CubicBezierCurve3,
  DoubleSide,
  Float32BufferAttribute,
  InstancedBufferGeometry,
  InstancedInterleavedBuffer,
  InterleavedBufferAttribute,
  Mesh,
  ShaderMaterial,
  type Uniform,
  type Vector2,
} from "three";

export interface Arc {
  curve: CubicBezierCurve3;
  colour: Color;
  opacity: number;
  /** In CSS pixels. */
  width: number;
  dashed?: boolean;
  headless?: boolean;
}

const SEGMENTS = 20;
const ARROW_AT = 0.72;
const FIELDS = { p0: 3, p1: 3, p2: 3, p3: 3, tint: 4, stroke: 3 };
const STRIDE = 19;

// `position` is (share of the way along, side, part), where the part is 0 for ribbon, 1 for barb, 2 for tip.
const VERTEX = `
  uniform vec2 halfSize;
  uniform float scale;
  attribute vec3 p0, p1, p2, p3;
  attribute vec4 tint;
  attribute vec3 stroke;
  varying vec4 colour;
  varying vec3 edge;

  vec2 onScreen(float t) {
    float s = 1.0 - t;
    vec3 point = s * s * (s * p0 + 3.0 * t * p1) + t * t * (3.0 * s * p2 + t * p3);
    vec4 clip = projectionMatrix * modelViewMatrix * vec4(point, 1.0);
    return clip.xy / clip.w * halfSize;
  }

  void main() {
    float t = position.x, part = position.z, width = scale * stroke.x, barb = stroke.z * (2.0 + 1.1 * width);
    vec2 centre = onScreen(t), along = normalize(onScreen(t + 0.01) - centre);
    float halfWidth = part == 0.0 ? width / 2.0 : part == 1.0 ? barb : 0.0;
    float across = position.y * (halfWidth + 1.0);
    vec2 point = centre + across * vec2(-along.y, along.x) + (part == 2.0 ? 2.6 * barb : 0.0) * along;
    gl_Position = vec4(point / halfSize, 0.0, 1.0);
    colour = tint;
    edge = vec3(across, halfWidth, part == 0.0 ? stroke.y * t * (4.0 + 11.0 * distance(p0, p3)) : 0.0);
  }`;

const FRAGMENT = `
  varying vec4 colour;
  varying vec3 edge;

  void main() {
    float inside = clamp(edge.y + 0.5 - abs(edge.x), 0.0, 1.0) * step(fract(edge.z), 0.55);
    gl_FragColor = vec4(colour.rgb, colour.a * inside);
  }`;

export class Arcs extends Mesh<InstancedBufferGeometry, ShaderMaterial> {
  private readonly instances: InstancedInterleavedBuffer;

  constructor(capacity: number, uniforms: { halfSize: Uniform<Vector2>; scale: Uniform<number> }) {
    const shaders = { vertexShader: VERTEX, fragmentShader: FRAGMENT, uniforms };
    const looks = { transparent: true, depthTest: false, side: DoubleSide, forceSinglePass: true };
    super(ribbon(), new ShaderMaterial({ ...shaders, ...looks }));
    this.frustumCulled = false;
    this.instances = new InstancedInterleavedBuffer(new Float32Array(capacity * STRIDE), STRIDE);
    let offset = 0;
    for (const [name, size] of Object.entries(FIELDS)) {
      this.geometry.setAttribute(name, new InterleavedBufferAttribute(this.instances, size, offset));
      offset += size;
    }
    this.set([]);
  }

  set(arcs: Arc[]): void {
    arcs.forEach(({ curve: { v0, v1, v2, v3 }, colour, opacity, width, dashed, headless }, index) => {
      const stroke = [width, dashed ? 1 : 0, headless ? 0 : 1];
      this.instances.set([...v0, ...v1, ...v2, ...v3, ...colour, opacity, ...stroke], index * STRIDE);
    });
    this.instances.needsUpdate = true;
    this.geometry.instanceCount = arcs.length;
  }
}

function ribbon(): InstancedBufferGeometry {
  const vertices: number[] = [];
  const triangles: number[] = [];
  const quad = (first: number) => triangles.push(first, first + 1, first + 2, first + 1, first + 3, first + 2);
  for (let joint = 0; joint <= SEGMENTS; joint++) {
    vertices.push(joint / SEGMENTS, -1, 0, joint / SEGMENTS, 1, 0);
    if (joint < SEGMENTS) quad(2 * joint);
  }
  quad(vertices.length / 3);
  vertices.push(ARROW_AT, -1, 1, ARROW_AT, 1, 1, ARROW_AT, -1, 2, ARROW_AT, 1, 2);
  const geometry = new InstancedBufferGeometry();
  return geometry.setAttribute("position", new Float32BufferAttribute(vertices, 3)).setIndex(triangles);
}
