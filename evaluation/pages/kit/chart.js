// A line chart with bands, marks, a cursor, and a legend that reads off each line there.
const CHART_EDGE = 8;
const X_AXIS_HEIGHT = 20;
const AXIS_LETTER_WIDTH = 8;
const TICK_ROOM = { x: 80, y: 36 };
const CLOCK_STEPS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1200, 1800, 3600];

function svg(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// Never a single point, so that it can be divided by.
function extent(numbers, low, high) {
  const finite = numbers.filter(Number.isFinite);
  const least = finite.reduce((a, b) => Math.min(a, b), low ?? finite[0] ?? 0);
  const most = finite.reduce((a, b) => Math.max(a, b), high ?? finite[0] ?? 0);
  const spare = Math.abs(least) / 10 || 1;
  return most - least > spare * 1e-9 ? [least, most] : [least === low || !least ? least : least - spare, most + spare];
}

// Round numbers within a range, about `count` of them.
function ticks([low, high], count, { isWhole, isClock }) {
  const rough = (high - low) / Math.max(count, 2);
  const unit = isClock && rough > 3600 ? 3600 : 1;
  const power = unit * 10 ** Math.floor(Math.log10(rough / unit));
  const steps = isClock && rough > 1 && unit === 1 ? CLOCK_STEPS : [1, 2, 5, 10].map((each) => each * power);
  const step = Math.max(steps.find((each) => each >= rough * 0.8), isWhole ? 1 : 0);
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, at) => (first + at) * step);
}

// The place of the last of some sorted items whose `key` is at most `limit`, or -1.
function lastUpTo(items, limit, key) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    [low, high] = key(items[middle]) <= limit ? [middle + 1, high] : [low, middle];
  }
  return low - 1;
}

class Chart {
  // `low` and `high` are values that the y axis must reach. `onPick(x)` follows a click or a drag.
  // Put `element` in the page.
  constructor({ title, height = 180, xName = "", xFormat = compact, yFormat = figure, low, high, onPick }) {
    Object.assign(this, { height, xName, xFormat, yFormat, low, high, lines: [], marks: [], at: null });
    this.legend = element("figcaption", "", (this.heading = element("h2", "", title)));
    this.plot = svg("svg", { height, role: "img", "aria-label": title });
    this.element = element("figure", onPick ? "chart panel pickable" : "chart panel", this.legend, this.plot);
    this.plot.onpointermove = this.plot.onclick = (event) => {
      if (!this.xRange) return;
      const [from, to] = this.xRange;
      const share = (event.clientX - this.plot.getBoundingClientRect().left - this.left) / this.span;
      const x = from + (to - from) * Math.min(Math.max(share, 0), 1);
      if (!onPick) this.setCursor(x);
      else if (event.type === "click" || event.buttons === 1) onPick(x);
    };
    if (!onPick) this.plot.onpointerleave = () => this.setCursor(null);
    new ResizeObserver(() => this.plot.clientWidth !== this.width && this.draw()).observe(this.element);
  }

  // A line is {name, colour, points: [[x, y]], band: [[x, low, high]], dots, dashed, faint}, in
  // order of x. A null y is a gap, and a line with no name is not in the legend.
  // A mark is {x, label, colour}, with a y for a ring in place of a rule. The x axis reaches `from` and `to`.
  set(lines, { marks = [], from, to } = {}) {
    Object.assign(this, { marks, from, to });
    this.lines = lines.map((line, index) => ({ colour: nthColour(index), points: [], band: [], ...line, reading: element("b") }));
    const entries = this.lines.filter(({ name }) => name).map(({ name, colour, reading }) => element("span", "", swatch(colour), name, reading));
    this.legend.replaceChildren(this.heading, ...entries);
    this.draw();
    return this;
  }

  // With null, the legend has each line's last value.
  setCursor(x) {
    this.at = x;
    for (const { points, reading } of this.lines) {
      const y = points[lastUpTo(points, x ?? Infinity, ([each]) => each)]?.[1];
      reading.textContent = y == null ? "" : this.yFormat(y);
    }
    this.cursor?.setAttribute("d", x == null ? "" : this.ruleAt(x));
  }

  draw() {
    this.width = this.plot.clientWidth;
    if (this.width) this.plot.replaceChildren(...this.axes(), ...this.lines.flatMap((line) => this.shapesOf(line)), ...this.marks.map((mark) => this.shapeOf(mark)), this.cursor);
    this.setCursor(this.at);
  }

  axes() {
    const rows = this.lines.flatMap(({ points, band }) => [...points, ...band]);
    const [xs, ys] = [rows.map(([x]) => x), rows.flatMap((row) => row.slice(1)).filter(Number.isFinite)];
    const [[from, to], [low, high]] = [(this.xRange = extent(xs, this.from, this.to)), extent(ys, this.low, this.high)];
    this.bottom = this.height - X_AXIS_HEIGHT;
    const levels = ticks([low, high], this.bottom / TICK_ROOM.y, { isWhole: high - low > 1 && ys.every(Number.isInteger) });
    this.left = CHART_EDGE + AXIS_LETTER_WIDTH * Math.max(...levels.map((level) => this.yFormat(level).length), 3);
    this.span = this.width - this.left - CHART_EDGE;
    this.x = (x) => Math.round(10 * (this.left + (this.span * (x - from)) / (to - from))) / 10;
    this.y = (y) => Math.round(10 * (this.bottom - ((this.bottom - CHART_EDGE) * (y - low)) / (high - low))) / 10;
    this.cursor = svg("path", { class: "cursor", stroke: theme("ink") });
    const label = (text, x, y, anchor) => svg("text", { x, y, "text-anchor": anchor }, text);
    const isClear = (x) => this.x(x) + (AXIS_LETTER_WIDTH * this.xFormat(x).length) / 2 < this.width - AXIS_LETTER_WIDTH * this.xName.length;
    const places = ticks(this.xRange, this.span / TICK_ROOM.x, { isWhole: xs.every(Number.isInteger), isClock: this.xFormat === duration });
    return [
      svg("path", { d: levels.map((level) => `M${this.left} ${this.y(level)}h${this.span}`).join(""), stroke: theme("rule") }),
      ...levels.map((level) => label(this.yFormat(level), this.left - 6, this.y(level) + 4, "end")),
      ...places.filter(isClear).map((x) => label(this.xFormat(x), this.x(x), this.height - 4, "middle")),
      label(this.xName, this.width, this.height - 4, "end"),
    ];
  }

  shapesOf({ colour, points, band, dots, dashed, faint }) {
    const place = (x, y) => `${this.x(x)} ${this.y(y)}`;
    const known = band.filter(([, low, high]) => low != null && high != null);
    const edge = [...known.map(([x, low]) => place(x, low)), ...known.reverse().map(([x, , high]) => place(x, high))];
    // A stroke of no length is a dot, so a point between two gaps still shows.
    const through = (isJoined) => points.map(([x, y], at) => (y == null ? "" : isJoined && points[at - 1]?.[1] != null ? `L${place(x, y)}` : `M${place(x, y)}h0`)).join("");
    const pen = { fill: "none", stroke: colour, "stroke-linejoin": "round", "stroke-linecap": "round", opacity: faint ? 0.35 : 1 };
    return [
      ...(edge.length ? [svg("polygon", { class: "band", points: edge.join(" "), fill: colour, opacity: 0.18 })] : []),
      svg("path", { class: "line", d: through(true), "stroke-width": faint ? 1 : 1.75, "stroke-dasharray": dashed ? "5 5" : "none", ...pen }),
      ...(dots || points.length === 1 ? [svg("path", { d: through(false), "stroke-width": 6, ...pen })] : []),
    ];
  }

  shapeOf({ x, y, label = "", colour = theme("muted") }) {
    const shape = y == null ? ["path", { d: this.ruleAt(x), opacity: 0.35 }] : ["circle", { cx: this.x(x), cy: this.y(y), r: 6, "stroke-width": 2 }];
    return svg(shape[0], { class: "mark", fill: "transparent", stroke: colour, ...shape[1] }, svg("title", {}, label));
  }

  ruleAt(x) {
    return `M${this.x(x)} ${CHART_EDGE / 2}V${this.bottom}`;
  }
}
