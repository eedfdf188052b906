// Shows the games of a run that is training.
const player = new Player();
let game = new Game();
let number = -1;
player.isLive = true;
player.setPlaying(true);

function showNews(news) {
  byId("status").textContent = news.status;
  if (news.game !== number) [game, number] = [new Game(), news.game];
  game.read(news.lines);
  if (!game.steps.length) return;
  // Whoever has paused, or gone back, keeps the game that they are looking at.
  if (!player.game) player.open(game, game.last);
  else if (player.game === game) news.lines && player.refresh();
  else if (player.isPlaying && player.step === player.game.last) player.open(game, game.last);
}

follow(() => `steps?game=${number}&from=${game.lines}`, showNews, () => (byId("status").textContent = "The run has ended."));
