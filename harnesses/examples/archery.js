// A server with a masked choice and a continuous one: node archery.js. See docs/protocol.md.
// Each of five shots picks a bow, and an angle that makes up for the wind.
const SHOTS = 5, DRIFT = [1, 0.5, 0.25], POINTS = [1, 2, 3];
const GAME = {
  protocol: 1,
  name: "Archery",
  observation: { wind: { shape: [1], low: -1, high: 1 } },
  actions: 3,
  continuous: { low: [-1], high: [1] },
};
let state, wind, shots, broken;

const uniform = () => (state = (state * 48271) % 2147483647) / 2147483647;

function nextShot() {
  uniform(); // The first draw after a small seed is small too.
  [wind, broken] = [2 * uniform() - 1, Math.floor(3 * uniform())];
}

function view() {
  const shown = { observation: { wind: [wind] } };
  if (shots === SHOTS) return { ...shown, result: [0] };
  return { ...shown, legal: [0, 1, 2].filter((bow) => bow !== broken) };
}

const HANDLERS = {
  hello: () => ({ game: GAME }),
  reset({ seed }) {
    [state, shots] = [(seed % 2147483646) + 1, 0];
    nextShot();
    return { view: view() };
  },
  view: () => ({ view: view() }),
  act({ action: [bow, angle] }) {
    const miss = Math.abs(angle + DRIFT[bow] * wind);
    shots += 1;
    nextShot();
    // The numbers in `info` reach the run's metrics.
    return { view: { ...view(), rewards: [POINTS[bow] * (1 - miss)], info: { miss } } };
  },
  shutdown: () => ({}),
};

require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const request = JSON.parse(line);
  console.log(JSON.stringify({ id: request.id, ok: true, ...HANDLERS[request.type](request) }));
});
