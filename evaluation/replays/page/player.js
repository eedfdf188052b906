// Which step is shown, and the buttons, keys and clock that change it.
const LONG_STEP = 10;
// A tab that was hidden carries on where it was.
const LONGEST_TICK_SECONDS = 0.25;

const byId = (id) => document.getElementById(id);

class Player {
  constructor() {
    this.game = null;
    this.step = 0;
    this.isPlaying = false;
    // A live game has more to come, so playing waits at its end.
    this.isLive = false;
    this.painter = new Painter(byId("picture"));
    this.chart = new Chart(byId("trend"), byId("chart"), (step) => this.seek(step));
    byId("first").onclick = () => this.seek(0);
    byId("back").onclick = () => this.seek(this.step - 1);
    byId("play").onclick = () => this.toggle();
    byId("forward").onclick = () => this.seek(this.step + 1);
    byId("last").onclick = () => this.toEnd();
    byId("slider").oninput = (event) => this.seek(Number(event.target.value));
    addEventListener("keydown", (event) => this.press(event));
    new ResizeObserver(() => this.draw()).observe(byId("stage"));
  }

  open(game, step) {
    const { env, seed, options = {} } = game.header;
    const settings = Object.entries(options).map(([name, value]) => `${name} ${JSON.stringify(value)}`);
    byId("env").textContent = env;
    byId("about").textContent = byId("about").title = [`seed ${seed}`, ...settings].join(" \u00b7 ");
    Object.assign(this, { game, step });
    this.refresh();
  }

  // After the game has grown.
  refresh() {
    byId("slider").max = this.game.last;
    this.chart.follow(this.game);
    this.draw();
  }

  draw() {
    const { game, step } = this;
    if (!game) return;
    byId("slider").value = step;
    byId("step").textContent = `${step} / ${game.last}`;
    byId("seats").replaceChildren(...seatCards(game, step));
    byId("ending").hidden = !game.ending || step < game.last;
    if (game.ending) {
      const { summary, returns, stats = {} } = game.ending;
      const shown = Object.entries(stats).map(([name, value]) => `${name.replaceAll("_", " ")} ${value.toLocaleString("en")}`);
      byId("summary").textContent = summary;
      byId("stats").textContent = [`return ${returns.map(figure).join(", ")}`, ...shown].join(" \u00b7 ");
    }
    this.chart.draw(step);
    this.painter.paint(game, step);
  }

  show(step) {
    const within = Math.max(Math.min(step, this.game?.last ?? 0), 0);
    if (within === this.step) return;
    this.step = within;
    this.draw();
  }

  seek(step) {
    this.setPlaying(false);
    this.show(step);
  }

  toEnd() {
    this.seek(Infinity);
    this.setPlaying(this.isLive);
  }

  toggle() {
    if (!this.isPlaying && !this.isLive && this.step === this.game?.last) this.show(0);
    this.setPlaying(!this.isPlaying);
  }

  setPlaying(isPlaying) {
    this.isPlaying = isPlaying;
    document.body.classList.toggle("playing", isPlaying);
    byId("play").setAttribute("aria-label", isPlaying ? "Pause" : "Play");
    cancelAnimationFrame(this.frame);
    if (isPlaying) this.frame = requestAnimationFrame((now) => this.tick(now, now, 0));
  }

  // `owed` is the part of a step that earlier ticks have earned.
  tick(now, before, owed) {
    const seconds = Math.min((now - before) / 1000, LONGEST_TICK_SECONDS);
    const due = owed + seconds * (this.game?.header.pace ?? 0) * Number(byId("speed").value);
    this.show(this.step + Math.floor(due));
    if (!this.isLive && this.step >= (this.game?.last ?? 0)) this.setPlaying(false);
    else this.frame = requestAnimationFrame((next) => this.tick(next, now, due % 1));
  }

  changeSpeed(by) {
    const speeds = byId("speed");
    speeds.selectedIndex = Math.max(Math.min(speeds.selectedIndex + by, speeds.length - 1), 0);
  }

  press(event) {
    const stride = event.shiftKey ? LONG_STEP : 1;
    const action = {
      " ": () => this.toggle(),
      ArrowLeft: () => this.seek(this.step - stride),
      ArrowRight: () => this.seek(this.step + stride),
      Home: () => this.seek(0),
      End: () => this.toEnd(),
      "+": () => this.changeSpeed(1),
      "=": () => this.changeSpeed(1),
      "-": () => this.changeSpeed(-1),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}
