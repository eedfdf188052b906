// What relics do when they are picked up.

#include "slay/run/rules.h"

namespace slay::rules {
namespace {

using enum RelicId;

void bottle(Run& run, CardType type) {
  const auto fits = [&](DeckCard card) { return info(card.id).type == type; };
  open_grid(run, GridKind::Bottle, 1, cards_where(run.hero, fits));
}

void upgrade_two(Run& run, CardType type) {
  const auto fits = [&](DeckCard card) {
    return info(card.id).type == type && is_upgradable(card);
  };
  upgrade_random(run, cards_where(run.hero, fits), 2);
}

void pandoras_box(Run& run) {
  core::FixedList<CardId, kMaxDeck> drawn;
  const auto is_basic = [&](DeckCard card) { return is_strike_or_defend(run.hero, card); };
  for (int left = remove_cards_where(run, is_basic); left > 0; --left) {
    drawn.push(pick(any_card_pool(run.hero.character), run.rng.card_random));
  }
  while (!drawn.empty()) run.hero.add_card({drawn.pop()});
}

void calling_bell(Run& run) {
  run.hero.add_card({CardId::CurseOfTheBell});
  waste_card_reward(run);
  Rewards rewards;
  for (RelicTier tier : {RelicTier::Common, RelicTier::Uncommon, RelicTier::Rare}) {
    rewards.relics.push(draw_gift_relic(run, tier));
  }
  open_rewards(run, rewards);
}

void cauldron(Run& run) {
  offer_potions(run, 5);
  waste_card_reward(run);
}

void orrery(Run& run) {
  Rewards rewards;
  while (!rewards.cards.full()) rewards.cards.push(roll_card_reward(run));
  open_rewards(run, rewards);
}

void tiny_house(Run& run) {
  upgrade_random(run, cards_where(run.hero, is_upgradable), 1);
  run.hero.gain_max_hp(5);
  Rewards rewards;
  rewards.gold.push(with_idol(run, 50));
  rewards.potions.push(any_potion(run.rng.misc, run.hero.character));
  rewards.cards.push(roll_card_reward(run));
  open_rewards(run, rewards);
}

void dollys_mirror(Run& run) { open_grid(run, GridKind::Duplicate); }

void necronomicon(Run& run) { run.hero.add_card({CardId::Necronomicurse}); }

void lees_waffle(Run& run) {
  run.hero.gain_max_hp(7);
  run.hero.heal(run.hero.max_hp);
}

struct Pickup {
  RelicId relic;
  void (*effect)(Run&);
};

constexpr Pickup kPickups[] = {
    {Astrolabe, [](Run& run) { open_grid(run, GridKind::TransformUpgrade, 3); }},
    {BottledFlame, [](Run& run) { bottle(run, CardType::Attack); }},
    {BottledLightning, [](Run& run) { bottle(run, CardType::Skill); }},
    {BottledTornado, [](Run& run) { bottle(run, CardType::Power); }},
    {CallingBell, calling_bell},
    {Cauldron, cauldron},
    {DollysMirror, dollys_mirror},
    {EmptyCage, [](Run& run) { open_grid(run, GridKind::Remove, 2); }},
    {LeesWaffle, lees_waffle},
    {Mango, [](Run& run) { run.hero.gain_max_hp(14); }},
    {Necronomicon, necronomicon},
    {OldCoin, [](Run& run) { run.hero.gain_gold(300); }},
    {Orrery, orrery},
    {PandorasBox, pandoras_box},
    {Pear, [](Run& run) { run.hero.gain_max_hp(10); }},
    {PotionBelt,
     [](Run& run) {
       run.hero.potion_slots = std::min(kMaxPotionSlots, run.hero.potion_slots + 2);
     }},
    {Strawberry, [](Run& run) { run.hero.gain_max_hp(7); }},
    {TinyHouse, tiny_house},
    {WarPaint, [](Run& run) { upgrade_two(run, CardType::Skill); }},
    {Whetstone, [](Run& run) { upgrade_two(run, CardType::Attack); }},
};

}  // namespace

void gain_relic(Run& run, RelicId relic) {
  if (run.has(relic)) return;
  if (const RelicId starter = replaced_by(relic); starter != None && run.has(starter)) {
    return run.hero.relics.replace(starter, relic);
  }
  run.hero.relics.add(relic, starting_counter(relic));
  for (const Pickup& pickup : kPickups) {
    if (pickup.relic == relic) pickup.effect(run);
  }
}

void lose_relic(Run& run, RelicId relic) {
  run.hero.relics.remove(relic);
  if (relic == Necronomicon) {
    remove_cards_where(run, [](DeckCard card) { return card.id == CardId::Necronomicurse; });
  }
}

}  // namespace slay::rules
