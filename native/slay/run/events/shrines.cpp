#include "slay/run/events/script.h"

namespace slay::rules {
namespace {

constexpr int kMatchTries = 5;
constexpr int kBoardColumns = 4;
constexpr int kBoardRows = 3;

void deal_board(Run& run) {
  core::FixedList<CardId, kBoardColumns * kBoardRows> cards;
  for (CardRarity rarity : {CardRarity::Rare, CardRarity::Uncommon, CardRarity::Common}) {
    cards.push(random_card(run, run.rng.card, rarity));
  }
  cards.push(from_ascension(run, 15) ? random_curse(run) : shuffled_colorless(run));
  cards.push(random_curse(run));
  cards.push(info(run.hero.character).match_card);
  for (int twin = 0; !cards.full(); ++twin) cards.push(cards[twin]);
  run.rng.misc.shuffle(cards);
  auto& board = run.event.board.cards;
  while (!board.full()) board.push({});
  // The game deals along diagonals.
  for (int dealt = 0; dealt < cards.size(); ++dealt) {
    board[dealt % kBoardRows * kBoardColumns + dealt % kBoardColumns] =
        run.hero.with_eggs({cards[dealt]});
  }
}

EventPage golden_shrine(const Run& run) {
  return page({{.label = "Pray", .gold = by_ascension(run, 100, 50)},
               {.label = "Desecrate", .gold = 275, .card = CardId::Regret},
               kLeave});
}

template <Perk Gift>
EventPage prayer(const Run& run) {
  const bool possible = Gift == Perk::Upgrade ? can_smith(run) : can_remove(run);
  return page({{.label = "Pray", .enabled = possible, .perk = Gift}, kLeave});
}

void offer_random_relic(Run& run) {
  Rewards rewards;
  rewards.relics.push(draw_gift_relic(run, roll_relic_tier(run)));
  open_rewards(run, rewards);
}

void spin_wheel(Run& run) {
  switch (run.rng.misc.below(6)) {
    case 0: return run.hero.gain_gold(100 * run.act);
    case 1: return offer_random_relic(run);
    case 2: return run.hero.heal(run.hero.max_hp);
    case 3: return run.hero.add_card({CardId::Decay});
    case 4: return open_grid(run, GridKind::Remove);
    default: return lose_hp(run, share(run, 0.1f, 0.15f));
  }
}

EventPage wheel_of_change(const Run&) {
  return page({{.label = "Spin",
                .note = "gold, a relic, full health, a Decay, a card removal or damage",
                .then = spin_wheel}});
}

constexpr EventScript kScripts[] = {
    {EventId::MatchAndKeep, nullptr, deal_board},       {EventId::GoldenShrine, golden_shrine},
    {EventId::Transmogrifier, prayer<Perk::Transform>}, {EventId::Purifier, prayer<Perk::Remove>},
    {EventId::UpgradeShrine, prayer<Perk::Upgrade>},    {EventId::WheelOfChange, wheel_of_change},
};

}  // namespace

std::span<const EventScript> shrine_scripts() { return kScripts; }

void match_cards(Run& run, int first, int second) {
  MatchBoard& board = run.event.board;
  const auto pair = static_cast<std::uint16_t>(1 << first | 1 << second);
  board.seen |= pair;
  if (board.cards[first].id == board.cards[second].id) {
    board.taken |= pair;
    run.hero.add_card(board.cards[first]);
  }
  if (++run.event.stage == kMatchTries) leave_room(run);
}

}  // namespace slay::rules
