// Each policy's value over the game or, where no policy played, each seat's reward so far.
const AXIS_WIDTH = 40;
const CHART_MARGIN = 8;

const figure = (number) => Number(number.toPrecision(3)).toLocaleString("en", { maximumFractionDigits: 3 });

class Chart {
  constructor(section, canvas, seek) {
    Object.assign(this, { section, canvas });
    canvas.onpointerdown = canvas.onpointermove = (event) => {
      if (event.buttons !== 1) return;
      canvas.setPointerCapture(event.pointerId);
      seek(Math.round((this.last * (event.offsetX - AXIS_WIDTH)) / this.span));
    };
  }

  follow(game) {
    const bySeat = (points) => game.header.players.map((_, seat) => game.steps.flatMap((step, at) => points(step, at, seat)));
    const values = bySeat((step, at, seat) => step.moves.flatMap((move) => (move.seat === seat && move.value != null ? [[at, move.value]] : [])));
    const hasValues = values.some((points) => points.length);
    this.series = hasValues ? values : bySeat((step, at, seat) => [[at, step.paid[seat]]]);
    const all = this.series.flat().map(([, value]) => value);
    this.low = all.reduce((a, b) => Math.min(a, b), Infinity);
    this.high = all.reduce((a, b) => Math.max(a, b), -Infinity);
    this.last = game.last;
    this.section.hidden = !hasValues && !game.steps.slice(0, -1).some((step) => step.paid.some(Boolean));
    this.section.querySelector("h2").textContent = hasValues ? "Value: the return that the policy expects" : "Reward so far";
  }

  draw(step) {
    if (this.section.hidden) return;
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const pen = freshPen(this.canvas, width, height);
    this.span = width - AXIS_WIDTH - CHART_MARGIN / 2;
    const x = (at) => AXIS_WIDTH + (this.span * at) / Math.max(this.last, 1);
    const y = (value) => CHART_MARGIN + (height - 2 * CHART_MARGIN) * (this.high > this.low ? (this.high - value) / (this.high - this.low) : 0.5);
    const stroke = (points, colour, thickness) => {
      pen.beginPath();
      for (const point of points) pen.lineTo(...point);
      Object.assign(pen, { strokeStyle: colour, lineWidth: thickness }).stroke();
    };
    Object.assign(pen, { font: "11px system-ui, sans-serif", textAlign: "right", fillStyle: theme("muted") });
    const roomForZero = y(0) - y(this.high) > 2 * CHART_MARGIN && y(this.low) - y(0) > 2 * CHART_MARGIN;
    for (const level of [this.low, this.high, ...(roomForZero ? [0] : [])]) {
      stroke([[AXIS_WIDTH, y(level)], [width, y(level)]], theme("rule"), 1);
      pen.fillText(figure(level), AXIS_WIDTH - 6, y(level), AXIS_WIDTH - 6);
    }
    this.series.forEach((points, seat) => stroke(points.map(([at, value]) => [x(at), y(value)]), seatColour(seat), 1.5));
    stroke([[x(step), 0], [x(step), height]], theme("ink"), 1);
  }
}
