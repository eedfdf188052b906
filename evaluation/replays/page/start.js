// Where the game comes from: the page itself, or the server of a run that is training.
const POLL_MS = 500;

function say(text, isLive = false) {
  if (byId("status").textContent !== text) byId("status").textContent = text;
  byId("status").classList.toggle("live", isLive);
}

async function showPacked(player, base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const text = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
  player.open(new Game().read(text), 0);
}

async function showLive(player) {
  let game = new Game();
  let number = -1;
  player.isLive = true;
  player.setPlaying(true);
  for (;; await new Promise((wake) => setTimeout(wake, POLL_MS))) {
    // The run plays a game only while somebody asks for it.
    if (document.hidden) continue;
    const news = await fetch(`steps?game=${number}&from=${game.lines}`).then((reply) => reply.json()).catch(() => null);
    if (!news) break;
    say(news.status, true);
    if (news.game !== number) [game, number] = [new Game(), news.game];
    game.read(news.lines);
    if (!game.steps.length) continue;
    // Whoever has paused, or gone back, keeps the game that they are looking at.
    if (!player.game) player.open(game, game.last);
    else if (player.game === game) news.lines && player.refresh();
    else if (player.isPlaying && player.step === player.game.last) player.open(game, game.last);
  }
  player.isLive = false;
  say("The run has ended.");
}

const packed = byId("replay").textContent;
(packed ? showPacked(new Player(), packed) : showLive(new Player())).catch((error) => say(`This replay cannot be shown: ${error.message}`));
