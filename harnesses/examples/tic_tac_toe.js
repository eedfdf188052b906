// A complete game server, with no packages: node tic_tac_toe.js. See docs/protocol.md.
const LINES = [[0, 1, 2], [3, 4, 5], [6, 7, 8], [0, 3, 6], [1, 4, 7], [2, 5, 8], [0, 4, 8], [2, 4, 6]];
const GAME = {
  protocol: 1,
  name: "Tic-tac-toe",
  seats: 2,
  observation: { board: { shape: [2, 3, 3], dtype: "uint8", high: 1 } },
  actions: 9,
  grid: { field: "board", tiles: [0] },
  agents: ["heuristic"],
};
let board, seat, state = 1;

// All chance comes from the seed, so that a seed is one game.
const below = (count) => (state = (state * 48271) % 2147483647) % count;
const free = () => board.flatMap((owner, tile) => (owner === null ? [tile] : []));
const wins = (player, tile) =>
  LINES.some((line) => line.every((each) => each === tile || board[each] === player));

function view() {
  // The seat to act sees its own marks first, so that one policy can play either seat.
  const planes = [seat, 1 - seat].map((player) => board.map((owner) => +(owner === player)));
  const shown = { seat, observation: { board: planes.flat() } };
  if (wins(0)) return { ...shown, result: [1, -1] };
  if (wins(1)) return { ...shown, result: [-1, 1] };
  return free().length ? { ...shown, legal: free() } : { ...shown, result: [0, 0] };
}

const HANDLERS = {
  hello: () => ({ game: GAME, offers: ["snapshot", "nothing_hidden"] }),
  reset({ seed }) {
    [board, seat, state] = [Array(9).fill(null), 0, (seed % 2147483646) + 1];
    return { view: view() };
  },
  view() {
    const marks = board.map((owner) => "XO"[owner] ?? ".").join("");
    return { view: { ...view(), text: marks.match(/.../g).join("\n") } };
  },
  act({ action }) {
    if (board[action] !== null) throw new Error(`tile ${action} is not free`);
    board[action] = seat;
    seat = 1 - seat;
    return { view: view() };
  },
  // The game's own AI: win, or else block, or else play anywhere.
  suggest() {
    const winning = (player) => free().find((tile) => wins(player, tile));
    return { action: winning(seat) ?? winning(1 - seat) ?? free()[below(free().length)] };
  },
  // These two are optional. They let a search look ahead.
  snapshot: () => ({ state: { board, seat } }),
  restore({ state: saved }) {
    ({ board, seat } = saved);
    return {};
  },
  shutdown: () => ({}), // Stdin closes next, which ends the loop.
};

require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const request = JSON.parse(line);
  try {
    console.log(JSON.stringify({ id: request.id, ok: true, ...HANDLERS[request.type](request) }));
  } catch (error) {
    console.log(JSON.stringify({ id: request.id, ok: false, error: { message: error.message } }));
  }
});
