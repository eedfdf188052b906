// A card's way from being played to its pile, and the powers that answer it.

#include "slay/combat/card_rules.h"

namespace slay::combat_rules {
namespace {

using Origin = Play::Origin;

constexpr int kVelvetChokerPlays = 6;
constexpr int kTimeWarpCards = 12;
constexpr int kTimeWarpStrength = 2;

// Statuses and curses have a row with no functions: playing one does nothing of its own.
const CardRule& rule_for(CardId id) {
  const CardInfo& card = info(id);
  const CardRules& rules = card.type == CardType::Attack  ? kAttackRules
                           : card.type == CardType::Power ? kPowerRules
                           : card.color == CardColor::Red ? kRedSkillRules
                                                          : kColorlessSkillRules;
  return rules[static_cast<std::size_t>(id)];
}

template <class Cards>
int count_type(const Cards& cards, CardType type) {
  return static_cast<int>(std::ranges::count(cards, type, &Card::type));
}

void player_powers_on_play(Combat& combat, Play& play) {
  Player& player = combat.player;
  auto& powers = player.powers;
  const bool is_attack = play.card.type() == CardType::Attack;
  if (play.origin != Origin::Copy) {
    if (is_attack && powers.spend(Power::DoubleTap)) play_again(combat, play);
    if (powers.spend(Power::Duplication)) play_again(combat, play);
  }
  if (!is_attack && powers.has(Power::Hex))
    queue(combat, effect::create(CardId::Dazed, Place::InDraw));
  if (powers.has(Power::Panache) && --player.panache_countdown == 0) {
    player.panache_countdown = kPanacheCards;
    queue(combat, effect::damage_all(powers[Power::Panache]));
  }
  if (!is_attack) return;
  if (powers.has(Power::Rage)) queue(combat, effect::gain_block(powers[Power::Rage]));
  if (powers.has(Power::PenNib)) queue(combat, effect::remove_power(Power::PenNib));
  powers.remove(Power::Vigor);
}

void monster_powers_on_play(Combat& combat, CardType type) {
  for (Monster& monster : monsters(combat)) {
    if (!monster.alive()) continue;
    auto& powers = monster.powers;
    if (type == CardType::Attack && powers.has(Power::SharpHide))
      queue(combat, effect::hurt(powers[Power::SharpHide]));
    if (type == CardType::Skill && powers.has(Power::Enrage)) {
      powers.add(Power::Strength, powers[Power::Enrage]);
    }
    if (type == CardType::Power) powers.add(Power::Strength, powers[Power::Curiosity]);
  }
}

void pay(Combat& combat, const Play& play) {
  const Card& card = play.card;
  Player& player = combat.player;
  if (play.origin != Origin::Hand || card.free_once) return;
  if (card.cost == kXCost) {
    player.energy = 0;
  } else if (card.type() != CardType::Skill || !player.powers.has(Power::Corruption)) {
    player.energy -= std::max<int>(0, card.turn_cost);
  }
}

// Plays Combat::current. A card from the hand is at `hand_index`.
void use_card(Combat& combat, int hand_index = 0) {
  Play& play = combat.current;
  Player& player = combat.player;
  const CardType type = play.card.type();
  ++player.cards_played;
  player.attacks_played += type == CardType::Attack;
  player.skills_played += type == CardType::Skill;
  if (play.card.is(kTargeted)) player.facing = play.target;
  play.exhausts |=
      play.card.is(kExhausts) || (type == CardType::Skill && player.powers.has(Power::Corruption));

  if (const auto queue_effects = rule_for(play.card.id).play) queue_effects(combat, play);
  if (play.origin == Origin::Hand) combat.hand.take(hand_index);
  player_powers_on_play(combat, play);
  relics_on_play(combat, play);
  monster_powers_on_play(combat, type);
  queue(combat, effect::finish_play());
  for (const Card& card : combat.hand) {
    if (card.id != CardId::Pain) continue;
    interrupt(combat, effect::lose_hp(card.magic(), Cause::Card));
  }
  pay(combat, play);
}

void put_away(Combat& combat, const Play& play) {
  Card card = play.card;
  card.free_once = false;
  if (play.exhausts && !(combat.has(RelicId::StrangeSpoon) && combat.streams.card_random.coin())) {
    exhaust(combat, card);
  } else {
    combat.discard_pile.push(card);
  }
}

// For a card taken from the draw pile that cannot be played after all.
void put_away_unplayed(Combat& combat, Play play) {
  if (play.origin != Origin::DrawPile) return;
  play.exhausts |= play.card.is(kExhausts);
  put_away(combat, play);
}

void warp_time(Combat& combat, Monster& time_eater) {
  time_eater.powers.remove(Power::TimeWarp);
  time_eater.powers.add(Power::Strength, kTimeWarpStrength);
  while (!combat.plays.empty()) {
    const Play cancelled = combat.plays.take(0);
    if (cancelled.card.type() != CardType::Power) put_away_unplayed(combat, cancelled);
  }
  combat.phase = Combat::Phase::TurnEnding;
}

// Burn and its like leave the hand as they act.
void act_from_hand(Combat& combat, const Play& play) {
  const Card* held = std::ranges::find(combat.hand, play.card.serial, &Card::serial);
  if (held == combat.hand.end()) return;
  const Card card = combat.hand.take(static_cast<int>(held - combat.hand.begin()));
  switch (card.id) {
    case CardId::Doubt: debuff(combat, Power::Weak, card.magic()); break;
    case CardId::Shame: debuff(combat, Power::Frail, card.magic()); break;
    case CardId::Regret: queue(combat, effect::lose_hp(play.x, Cause::Card)); break;
    default: queue(combat, effect::hurt(card.magic(), Cause::Card)); break;
  }
  queue(combat, effect::finish_play());
}

}  // namespace

bool plays_used_up(const Combat& combat) {
  const int played = combat.player.cards_played;
  if (played >= kVelvetChokerPlays && combat.has(RelicId::VelvetChoker)) return true;
  return played >= info(CardId::Normality).magic[false] &&
         copies_in_hand(combat, CardId::Normality) > 0;
}

bool conditions_met(const Combat& combat, const Card& card) {
  const CardType type = card.type();
  if (card.cost == kUnplayable) {
    return combat.has(type == CardType::Curse ? RelicId::BlueCandle : RelicId::MedicalKit);
  }
  if (type == CardType::Attack && combat.player.powers.has(Power::Entangled)) return false;
  switch (card.id) {
    case CardId::Clash: return count_type(combat.hand, CardType::Attack) == combat.hand.size();
    case CardId::SecretTechnique: return count_type(combat.draw_pile, CardType::Skill) > 0;
    case CardId::SecretWeapon: return count_type(combat.draw_pile, CardType::Attack) > 0;
    default: return true;
  }
}

void play_from_hand(Combat& combat, int index, int target) {
  combat.current = {combat.hand[index], Origin::Hand, static_cast<std::int8_t>(target), false,
                    narrow(combat.player.energy)};
  use_card(combat, index);
}

void play_top(Combat& combat, int target, bool exhausts) {
  if (combat.draw_pile.empty()) {
    if (combat.discard_pile.empty()) return;
    relics_on_shuffle(combat);
    reshuffle(combat);
  }
  combat.plays.insert(
      0, {combat.draw_pile.pop(), Origin::DrawPile, static_cast<std::int8_t>(target), exhausts,
          narrow(combat.player.energy)});
}

// The target is drawn now, whatever the card turns out to be.
void queue_play_top(Combat& combat, bool exhausts) {
  queue(combat, effect::play_top(random_target(combat, combat.streams.card_random), exhausts));
}

void play_again(Combat& combat, const Play& play) {
  Play copy = play;
  copy.origin = Origin::Copy;

  combat.plays.insert(std::min(1, combat.plays.size()), copy);
}

void play_next(Combat& combat) {
  Play& play = combat.current = combat.plays.take(0);
  if (play.origin == Origin::TurnEnd) return act_from_hand(combat, play);

  const bool targeted = play.card.is(kTargeted);

  const bool aimed =
      !targeted || (play.target != kNoTarget && monster_at(combat, play.target).alive());
  const bool playable = aimed && !plays_used_up(combat) &&
                        (play.origin == Origin::Copy || conditions_met(combat, play.card));
  if (!playable) return put_away_unplayed(combat, play);
  use_card(combat);
}

void resolve_card(Combat& combat, int amount) {
  rule_for(combat.current.card.id).resolve(combat, combat.current, amount);
}

void finish_play(Combat& combat) {
  const Play& play = combat.current;
  if (play.origin == Origin::TurnEnd) return put_away(combat, play);

  // The monsters that count cards all fight alone.
  Monster& monster = combat.monsters[0];
  if (monster.id == MonsterId::GiantHead) monster.powers.add(Power::Slow, 1);
  if (monster.id == MonsterId::TimeEater) monster.powers.add(Power::TimeWarp, 1);
  if (const int beat = monster.powers[Power::BeatOfDeath]) queue(combat, effect::hurt(beat));
  if (play.origin != Origin::Copy && play.card.type() != CardType::Power) put_away(combat, play);
  if (monster.powers[Power::TimeWarp] == kTimeWarpCards) warp_time(combat, monster);
}

}  // namespace slay::combat_rules
