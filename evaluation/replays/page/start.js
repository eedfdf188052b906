// Shows the replay that the page holds.
try {
  new Player().open(new Game().read(await pageText()), addressStep());
} catch (error) {
  byId("about").textContent = `This replay cannot be shown: ${error.message}`;
}
