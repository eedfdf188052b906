// Which step is shown, and the buttons, keys and clock that change it.
const LONG_STEP = 10;
// A tab that was hidden carries on where it was.
const MAX_TICK_SECONDS = 0.25;
// At this scale the smallest text in a picture can be read.
const ENLARGED_SCALE = 1.2;

const addressStep = () => Math.trunc(address.get("step")) || 0;

class Player {
  constructor() {
    this.game = null;
    this.step = 0;
    this.isPlaying = this.isEnlarged = false;
    // A live game has more to come, so playing waits at its end.
    this.isLive = false;
    this.painter = new Painter(byId("picture"));
    this.story = new Story((step) => this.seek(step), (step) => this.visit(step));
    byId("first").onclick = () => this.seek(0);
    byId("back").onclick = () => this.seek(this.step - 1);
    byId("play").onclick = () => this.toggle();
    byId("forward").onclick = () => this.seek(this.step + 1);
    byId("last").onclick = () => this.toEnd();
    byId("earlier").onclick = () => this.skip(-1);
    byId("later").onclick = () => this.skip(1);
    byId("enlarge").onclick = () => this.enlarge(!this.isEnlarged);
    byId("picture").onclick = (event) => this.enlarge(!this.isEnlarged, event);
    byId("slider").oninput = (event) => this.seek(Number(event.target.value));
    addEventListener("keydown", (event) => this.press(event));
    addEventListener("hashchange", () => this.seek(addressStep()));
    new ResizeObserver(() => requestAnimationFrame(() => this.refit())).observe(byId("stage"));
  }

  open(game, step) {
    const { env, seed, options = {} } = game.header;
    const settings = Object.entries(options).map(([name, value]) => `${name} ${JSON.stringify(value)}`);
    byId("env").textContent = env;
    byId("about").textContent = byId("about").title = [`seed ${seed}`, ...settings].join(" \u00b7 ");
    Object.assign(this, { game, step: Math.max(Math.min(step, game.last), 0) });
    this.refresh();
  }

  // The panel's height and the tables' scrolling start afresh.
  refit() {
    byId("panel").style.removeProperty("--tallest");
    if (this.game) this.story.show(-1);
    this.draw();
  }

  // After the game has grown.
  refresh() {
    byId("slider").max = this.game.last;
    // Room for the last step's number, so that the slider keeps its width under a drag.
    byId("step").style.minWidth = `${2 * `${this.game.last}`.length + 2}ch`;
    this.story.follow(this.game);
    this.draw();
  }

  draw() {
    const { game, step } = this;
    if (!game) return;
    byId("slider").value = step;
    byId("step").textContent = `${step} / ${game.last}`;
    showPanel(game, step, this.story.show(step));
    // On a phone the charts and tables lie under the panel, and would jump if it shrank.
    byId("panel").style.setProperty("--tallest", `${byId("panel").offsetHeight}px`);
    this.painter.paint(game, step, this.isEnlarged ? ENLARGED_SCALE : 0);
    this.keepStep();
  }

  // A live game that is playing has no step to come back to.
  keepStep() {
    const isKept = this.isLive ? !this.isPlaying : this.step > 0;
    if (this.game) address.set({ step: isKept ? this.step : null });
  }

  // With a pointer's event, the part of the picture under it comes to the middle.
  enlarge(isEnlarged, { clientX, clientY } = {}) {
    const { left, top, width, height } = byId("picture").getBoundingClientRect();
    const [across, down] = clientX === undefined ? [0.5, 0.5] : [(clientX - left) / width, (clientY - top) / height];
    this.isEnlarged = byId("viewer").classList.toggle("enlarged", isEnlarged);
    byId("enlarge").setAttribute("aria-pressed", isEnlarged);
    this.draw();
    const stage = byId("stage");
    stage.scrollTo(across * stage.scrollWidth - stage.clientWidth / 2, down * stage.scrollHeight - stage.clientHeight / 2);
  }

  visit(step) {
    this.seek(step);
    byId("stage").scrollIntoView({ block: "nearest" });
  }

  skip(way) {
    this.seek(this.story.next(this.step, way));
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
    byId("viewer").classList.toggle("playing", isPlaying);
    byId("play").setAttribute("aria-label", isPlaying ? "Pause" : "Play");
    if (this.isLive) this.keepStep();
    cancelAnimationFrame(this.frame);
    if (isPlaying) this.frame = requestAnimationFrame((now) => this.tick(now, now, 0));
  }

  // `owed` is the part of a step that earlier ticks have earned.
  tick(now, before, owed) {
    const seconds = Math.min((now - before) / 1000, MAX_TICK_SECONDS);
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
      "[": () => this.skip(-1),
      "]": () => this.skip(1),
      f: () => this.enlarge(!this.isEnlarged),
      Escape: () => this.enlarge(false),
      Home: () => this.seek(0),
      End: () => this.toEnd(),
      "+": () => this.changeSpeed(1),
      "=": () => this.changeSpeed(1),
      "-": () => this.changeSpeed(-1),
    }[event.key];
    // A focused control has the first claim to its own keys.
    const isTaken = event.target.matches?.(event.key === " " ? "button, select, summary" : "select");
    if (!action || isTaken || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}
