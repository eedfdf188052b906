// Paints the shapes that envs/pictures/scene.py describes.
const MONO_WIDTH = 0.6;
const ALIGNS = { left: 0, center: 0.5, right: 1 };
const MAX_IMAGES = 64;

class Painter {
  constructor(canvas) {
    this.canvas = canvas;
    this.images = new Map();
    this.asked = this.shown = 0;
  }

  // The picture fills its room, and overflows it rather than be under `minScale` times its own size.
  async paint(game, step, minScale) {
    const { width, height, background } = game.steps[step].drawing;
    const shapes = [...game.shapesAt(step)];
    const turn = ++this.asked;
    const pngs = shapes.filter(([kind]) => kind === "image").map((shape) => shape.at(-1));
    if (pngs.length) this.decoded = new Map(await Promise.all(pngs.map((png) => this.decode(png))));
    if (turn < this.shown) return;
    this.shown = turn;
    const room = this.canvas.parentElement;
    byId("viewer").style.setProperty("--shape", width / height);
    this.clear(width, height, Math.max(Math.min(room.clientWidth / width, room.clientHeight / height), minScale));
    this.rect(0, 0, width, height, 0, background, "", 0);
    for (const [kind, ...fields] of shapes) this[kind](...fields);
  }

  // Gives the canvas a pixel for each of the screen's, and a pen that counts in the picture's.
  clear(width, height, unit) {
    const scale = unit * devicePixelRatio;
    this.canvas.style.width = `${Math.floor(width * unit)}px`;
    this.canvas.style.height = `${Math.floor(height * unit)}px`;
    Object.assign(this.canvas, { width: Math.round(width * scale), height: Math.round(height * scale) });
    this.pen = Object.assign(this.canvas.getContext("2d"), { lineJoin: "round", lineCap: "round", textBaseline: "middle" });
    this.pen.scale(scale, scale);
  }

  async decode(png) {
    if (!this.images.has(png)) {
      if (this.images.size >= MAX_IMAGES) this.images.delete(this.images.keys().next().value);
      const image = new Image();
      image.src = `data:image/png;base64,${png}`;
      this.images.set(png, image.decode().then(() => image, () => null));
    }
    return [png, await this.images.get(png)];
  }

  shape(outline, fill, stroke, thickness) {
    const { pen } = this;
    pen.beginPath();
    outline(pen);
    if (fill) {
      pen.fillStyle = fill;
      pen.fill();
    }
    if (stroke) {
      pen.strokeStyle = stroke;
      pen.lineWidth = Math.max(thickness, 0.5);
      pen.stroke();
    }
  }

  rect(x, y, width, height, radius, ...paint) {
    this.shape((pen) => pen.roundRect(x, y, width, height, radius), ...paint);
  }

  circle(x, y, radius, ...paint) {
    this.shape((pen) => pen.arc(x, y, radius, 0, 2 * Math.PI), ...paint);
  }

  through(points) {
    for (let at = 0; at < points.length; at += 2) this.pen.lineTo(points[at], points[at + 1]);
  }

  line(points, ...paint) {
    this.shape(() => this.through(points), "", ...paint);
  }

  polygon(points, ...paint) {
    this.shape((pen) => (this.through(points), pen.closePath()), ...paint);
  }

  text(x, y, text, size, fill, align, fit, style) {
    if (!fill) return;
    const { pen } = this;
    pen.fillStyle = fill;
    if (style !== "mono") {
      pen.font = `${style} ${size}px Arial, "Liberation Sans", Helvetica, sans-serif`;
      pen.textAlign = align;
      pen.fillText(text, x, y, fit || undefined);
      return;
    }
    const letters = [...text];
    const cell = Math.min(MONO_WIDTH * size, (fit || Infinity) / letters.length);
    const left = x + (0.5 - ALIGNS[align] * letters.length) * cell;
    pen.font = `${size}px ui-monospace, monospace`;
    pen.textAlign = "center";
    letters.forEach((letter, at) => pen.fillText(letter, left + at * cell, y, cell));
  }

  image(x, y, width, height, png) {
    const image = this.decoded.get(png);
    if (image) this.pen.drawImage(image, x, y, width, height);
  }
}
