// Plays random fights over every encounter, with random decks, relics and potions, and checks what
// must always hold. The actions are shared among the characters, or are all the second argument's.

#include <algorithm>
#include <bitset>
#include <cstdio>
#include <cstring>
#include <memory>
#include <string_view>
#include <vector>

#include "driver.h"
#include "slay/combat/combat.h"

namespace {

using namespace slay;

constexpr int kLongestFight = 1500;
constexpr int kActionsForCoverage = 1'000'000;
constexpr int kFullCheckEvery = 16;

void require(bool holds, const char* what, int fight) {
  if (!holds) driver::fail(what, ", in fight ", fight);
}

template <class Id>
Id any(Rng& rng, int count) {
  return static_cast<Id>(rng.between(1, count - 1));
}

// Half of the heroes keep to their own cards and the shared ones, and half take any colour.
CardId any_card(Rng& rng, Character character, bool any_color) {
  while (true) {
    const auto card = any<CardId>(rng, kCardCount);
    if (any_color || info(card).owner.value_or(character) == character) return card;
  }
}

Hero random_hero(Rng& rng, Character character) {
  Hero hero;
  hero.character = character;
  hero.max_hp = rng.coin() ? rng.between(1, 100) : rng.between(100, 1000);
  hero.hp = rng.between(1, hero.max_hp);
  hero.gold = rng.below(100);

  // A deck of few kinds of card finds the combinations that a varied one never lines up.
  std::vector<CardId> kinds(static_cast<std::size_t>(rng.coin() ? rng.between(1, 6) : 60));
  const bool any_color = rng.coin();
  for (CardId& kind : kinds) kind = any_card(rng, character, any_color);
  const int size = rng.below(5) == 0 ? rng.between(100, kMaxDeck - 1) : rng.below(30);
  while (hero.deck.size() < size) {
    const CardId card = kinds[static_cast<std::size_t>(rng.below(static_cast<int>(kinds.size())))];
    hero.deck.push({.id = card,
                    .upgrades = can_upgrade(card, 0) && rng.coin(),
                    .bottled = rng.below(40) == 0});
  }
  for (int relics = rng.below(rng.coin() ? 10 : kRelicCount); relics > 0; --relics) {
    hero.relics.add(any<RelicId>(rng, kRelicCount), rng.below(3));
  }
  hero.potion_slots = rng.between(2, kMaxPotionSlots);
  for (PotionId& slot :
       std::span(hero.potions).first(static_cast<std::size_t>(hero.potion_slots))) {
    slot = static_cast<PotionId>(rng.below(kPotionCount));
  }
  return hero;
}

FightSetup random_setup(Rng& rng, int fight) {
  const Rng floor = Rng::seeded(rng.bits64());
  return {.encounter = static_cast<EncounterId>(1 + fight % (kEncounterCount - 1)),
          .ascension = rng.between(0, 20),
          .act = rng.between(1, 4),
          .after_rest = rng.coin(),
          .burning = rng.below(4) == 0 ? static_cast<Burning>(rng.below(4)) : Burning::None,
          .streams = {floor, floor, floor, floor, floor, Rng::seeded(rng.bits64())}};
}

int count_legal_by_plain_check(const Combat& combat) {
  int count = 0;
  for (int number = 0; number <= static_cast<int>(Move::Kind::PickMany); ++number) {
    const auto kind = static_cast<Move::Kind>(number);
    const bool answers = kind == Move::Kind::Pick || kind == Move::Kind::PickMany;
    const auto choices =
        combat.selecting() && answers ? static_cast<int>(combat.choices().size()) : 0;
    const int indexes =
        kind == Move::Kind::PickMany && choices <= kMaxHand ? 2 << choices : choices + kMaxHand;
    for (std::uint16_t index = 0; index <= indexes; ++index) {
      for (std::int8_t target = kNoTarget; target <= kMaxMonsters; ++target) {
        count += combat.is_legal({kind, target, index});
      }
    }
  }
  return count;
}

// No card is in two places, and each card of the deck is in one, unless the rules can remove it.
bool cards_conserved(const Combat& combat, const Hero& hero) {
  std::vector<int> serials;
  const auto add = [&](const auto& cards) {
    for (const Card& card : cards) serials.push_back(card.serial);
  };
  add(combat.hand);
  add(combat.draw_pile);
  add(combat.discard_pile);
  add(combat.exhaust_pile);
  for (const Monster& monster : combat.monsters) {
    if (monster.alive() && monster.powers.has(Power::Stasis))
      serials.push_back(monster.held.serial);
  }
  std::ranges::sort(serials);
  if (std::ranges::adjacent_find(serials) != serials.end()) return false;

  // Dual Wield swaps a card for a copy, and the Awakened One's death cancels the queued plays.
  const bool may_lose_any = combat.encounter == EncounterId::AwakenedOne || combat.selecting();
  const bool made_cards = combat.next_serial != kMaxDeck;
  for (int index = 0; index < hero.deck.size() && !may_lose_any; ++index) {
    const CardType type = info(hero.deck[index].id).type;
    if (type == CardType::Power || (type == CardType::Attack && made_cards)) continue;
    if (!std::ranges::binary_search(serials, index)) return false;
  }
  return true;
}

bool numbers_in_range(const Combat& combat) {
  const Player& player = combat.player;
  for (const Monster& monster : combat.monsters) {
    if (!monster.alive()) continue;
    if (monster.hp <= 0 || monster.hp > monster.max_hp || monster.block < 0) return false;
    if (monster.move == MonsterMove::None || combat.intent_damage(monster) < 0) return false;
  }
  for (const Card& card : combat.hand) {
    if (combat.card_damage(card) < 0 || combat.card_block(card) < 0 || combat.card_hits(card) < 0)
      return false;
  }
  if (player.orbs.size() > player.orb_slots || player.orb_slots > kMaxOrbs) return false;
  if (combat.known_top < 0 || combat.known_top > combat.draw_pile.size()) return false;
  return player.hp > 0 && player.hp <= player.max_hp && player.block >= 0 && player.energy >= 0;
}

// Ending the turn seldom makes for long turns, and so for more of the rules.
Move choose(const MoveList& moves, Rng& rng) {
  const Move move = moves[rng.below(moves.size())];
  const bool dull = move.kind == Move::Kind::EndTurn || move.kind == Move::Kind::DiscardPotion;
  return dull ? moves[rng.below(moves.size())] : move;
}

struct Tally {
  long actions = 0;
  int overflows = 0;
  std::bitset<kCardCount> cards;
  std::bitset<kTaskCount> tasks;
  std::bitset<kMonsterMoveCount> monster_moves{1};
};

void play(Combat& combat, const Hero& hero, Rng& rng, int fight, Tally& tally) {
  MoveList moves;
  for (int step = 0; step < kLongestFight && !combat.over(); ++step) {
    combat.legal_moves(moves);
    require(!moves.empty(), "no legal move", fight);
    require(numbers_in_range(combat), "a number is out of range", fight);
    const Move move = choose(moves, rng);
    require(combat.is_legal(move), "a listed move is not legal", fight);
    tally.tasks.set(static_cast<std::size_t>(combat.selection.task));
    if (move.kind == Move::Kind::Play)
      tally.cards.set(static_cast<std::size_t>(combat.hand[move.index].id));
    for (const Monster& monster : combat.monsters) {
      if (monster.present()) tally.monster_moves.set(static_cast<std::size_t>(monster.move));
    }
    if (++tally.actions % kFullCheckEvery != 0) {
      combat.apply(move);
      continue;
    }
    require(count_legal_by_plain_check(combat) == moves.size(), "the list misses a move", fight);
    require(cards_conserved(combat, hero), "a card was lost or doubled", fight);
    const auto copy = std::make_unique<Combat>();
    std::memcpy(static_cast<void*>(copy.get()), &combat, sizeof combat);
    combat.apply(move);
    copy->apply(move);
    require(copy->player.hp == combat.player.hp && copy->player.block == combat.player.block &&
                copy->player.energy == combat.player.energy &&
                copy->player.powers.amounts == combat.player.powers.amounts &&
                copy->streams.card_random == combat.streams.card_random &&
                copy->streams.ai == combat.streams.ai &&
                std::ranges::equal(copy->hand, combat.hand, {}, &Card::serial, &Card::serial),
            "a copy played out differently", fight);
  }
}

// With a dozen Mayhems, Time Eater ends every turn before the player can act. No hero that Python
// can describe outlives that for long enough to meet the guard, so this one's HP is set here.
bool endless_turns_are_cut_short(Combat& combat) {
  constexpr int kMayhems = 12, kCards = 30;
  Hero hero;
  hero.hp = hero.max_hp = 1'000'000'000;
  while (hero.deck.size() < kCards) hero.deck.push({.id = CardId::Defend});
  FightSetup setup;
  setup.encounter = EncounterId::TimeEater;
  combat.start(hero, setup);
  combat.player.powers.set(Power::Mayhem, kMayhems);
  try {
    combat.apply(Move::end_turn());
  } catch (const core::Overflow& overflow) {
    return std::string_view(overflow.what()).ends_with("no decision for the player");
  }
  return false;
}

}  // namespace

int main(int argc, char** argv) {
  const auto actions = driver::actions_wanted(argc, argv, kActionsForCoverage);
  const auto only = argc > 2 ? std::optional(parse_character(argv[2])) : std::nullopt;
  Rng rng = Rng::seeded(only ? 2 + static_cast<std::uint64_t>(*only) : 1);
  const auto combat = std::make_unique<Combat>();
  Tally tally;
  int fight = 0;
  require(endless_turns_are_cut_short(*combat), "an endless move was not cut short", fight);
  for (; tally.actions < actions; ++fight) {
    Hero hero = random_hero(rng, only ? *only : static_cast<Character>(rng.below(kCharacterCount)));
    try {
      combat->start(hero, random_setup(rng, fight));
      play(*combat, hero, rng, fight, tally);
      if (combat->over()) combat->finish(hero);
    } catch (const core::Overflow&) {
      ++tally.overflows;
    }
  }
  require(tally.overflows <= 1 + fight / 50, "too many fights outgrew a capacity", fight);
  if (actions >= kActionsForCoverage) {
    for (const CardInfo& card : kCards) {
      require(tally.cards[static_cast<std::size_t>(card.card)] || card.cost[false] == kUnplayable,
              "some card was never played", fight);
    }
    require(tally.tasks.all(), "some kind of selection never came up", fight);
    require(tally.monster_moves.all(), "some monster move never came up", fight);
  }
  std::printf("slay_fights: %ld actions in %d fights, %d of which outgrew a capacity\n",
              tally.actions, fight, tally.overflows);
}
