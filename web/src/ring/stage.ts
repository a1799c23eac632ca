/** The canvas and its camera: fitting, orbiting, and drawing only when something has changed. */

import { PerspectiveCamera, Scene, Spherical, Uniform, Vector2, Vector3, WebGLRenderer } from "three";
import { OrbitControls } from "three/examples/jsm/controls/OrbitControls.js";
import { seatPosition } from "./shapes";

const DISTANCE = 7;
const NARROW = 560; // CSS pixels
const SLOW_FRAME = 50; // ms
const KEYS: Record<string, [turn: number, tilt: number, zoom: number]> = {
  ArrowLeft: [-0.15, 0, 1],
  ArrowRight: [0.15, 0, 1],
  ArrowUp: [0, -0.1, 1],
  ArrowDown: [0, 0.1, 1],
  "+": [0, 0, 0.9],
  "=": [0, 0, 0.9],
  "-": [0, 0, 1.1],
};

export class Stage {
  readonly scene = new Scene();
  /** Half the canvas's size, in CSS pixels. */
  readonly halfSize = new Vector2(1, 1);
  /** For shaders. `scale` is for strokes and dots, which are finer on a narrow canvas. */
  readonly uniforms = { halfSize: new Uniform(this.halfSize), scale: new Uniform(1) };
  pixelRatio = Math.min(devicePixelRatio, 2);
  private readonly renderer: WebGLRenderer;
  private readonly camera = new PerspectiveCamera(25);
  private readonly controls: OrbitControls;
  private frame = 0;
  private slowFrames = 0;
  private viewChanged = true;

  /** `animate` prepares a frame, and says whether another should follow. Throws if there is no WebGL. */
  constructor(
    private readonly canvas: HTMLCanvasElement,
    private readonly animate: (now: number, viewChanged: boolean) => boolean,
  ) {
    this.renderer = new WebGLRenderer({ canvas, alpha: true, depth: false }); // the shaders smooth their own edges
    this.camera.position.setFromSphericalCoords(DISTANCE, this.homeTilt(), 0);
    this.controls = new OrbitControls(this.camera, canvas);
    Object.assign(this.controls, { enablePan: false, minDistance: 3, maxDistance: 12, maxPolarAngle: 1.45 });
    this.controls.addEventListener("change", () => this.redraw(true));
    canvas.style.touchAction = "pan-y"; // a finger can still scroll past the ring
    canvas.addEventListener("keydown", (event) => this.steer(event));
    canvas.addEventListener("webglcontextrestored", () => this.redraw());
    new ResizeObserver(() => this.fit()).observe(canvas);
  }

  private get isNarrow(): boolean {
    return this.canvas.clientWidth < NARROW;
  }

  /** In CSS pixels from the canvas's top left corner. */
  project(point: Vector3): Vector2 {
    const { x, y } = point.clone().project(this.camera);
    return new Vector2(1 + x, 1 - y).multiply(this.halfSize);
  }

  redraw(viewChanged = false): void {
    this.viewChanged ||= viewChanged;
    const asked = performance.now();
    this.frame ||= requestAnimationFrame(() => {
      const now = performance.now();
      this.frame = 0;
      this.camera.updateMatrixWorld();
      const goesOn = this.animate(now, this.viewChanged);
      this.viewChanged = false;
      this.renderer.render(this.scene, this.camera);
      if (goesOn) {
        this.adaptQuality(now - asked);
        this.redraw();
      }
    });
  }

  private homeTilt(): number {
    return this.isNarrow ? 0.35 : 0.78;
  }

  /** Zoom so that, seen from home, the ring and its labels just fill the canvas. */
  private fit(): void {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    if (!width || !height) return;
    this.halfSize.set(width / 2, height / 2);
    this.renderer.setDrawingBufferSize(width, height, this.pixelRatio);
    const home = new PerspectiveCamera(this.camera.fov, width / height);
    home.position.setFromSphericalCoords(DISTANCE, this.homeTilt(), 0);
    home.lookAt(new Vector3());
    home.updateMatrixWorld();
    const rim = Array.from({ length: 48 }, (_, seat) => seatPosition(seat, 48).project(home));
    const [marginX, marginY] = this.isNarrow ? [68, 58] : [112, 56];
    const [xs, ys] = [rim.map(({ x }) => x), rim.map(({ y }) => y)];
    const [top, bottom] = [Math.max(...ys), Math.min(...ys)];
    const fits = [(1 - marginX / this.halfSize.x) / Math.max(...xs), (2 - marginY / (height / 4)) / (top - bottom)];
    this.camera.zoom = Math.max(0.1, Math.min(...fits));
    // The near side looks larger, so the ring's middle is below the camera's.
    this.camera.setViewOffset(width, height, 0, (-(top + bottom) * this.camera.zoom * height) / 4, width, height);
    this.uniforms.scale.value = this.isNarrow ? 0.72 : 1;
    this.redraw(true);
  }

  private adaptQuality(frameTime: number): void {
    this.slowFrames = frameTime > SLOW_FRAME ? this.slowFrames + 1 : 0;
    if (this.slowFrames < 10 || this.pixelRatio <= 1) return;
    [this.slowFrames, this.pixelRatio] = [0, Math.max(1, this.pixelRatio - 0.5)];
    this.fit();
  }

  private steer(event: KeyboardEvent): void {
    const move = KEYS[event.key];
    if (!move || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    const { radius, phi, theta } = new Spherical().setFromVector3(this.camera.position);
    this.camera.position.setFromSphericalCoords(radius * move[2], Math.max(0.01, phi + move[1]), theta + move[0]);
    this.controls.update();
  }
}
