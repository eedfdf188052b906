#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "slay/content/table.h"

namespace slay {

// The rules in which we knowingly follow the real game and not the reference traces. The engine
// notes one at the moment it makes a difference, and only a noted one can excuse a replay.
enum class Departure : std::uint8_t {
  // In fights
  RageCost,
  TripCost,
  ForethoughtPlus,
  BarkLiquidMemories,
  MagicFlower,
  ToyOrnithopter,
  UpgradeKeepsDiscount,
  BurnNotUpgraded,
  FreeCardKeepsX,
  SoleMemoryIsFree,
  DropkickVigor,
  PainRupture,
  CopiedXIsFree,
  PlayLimitBindsAll,
  PlayTopShuffles,
  UnceasingTop,
  InsectNeverHeals,
  ImplantFeedsFish,
  OrbsGainStrengthOnce,
  ThornsSplit,
  LargeShackled,
  InfernalBladeCost,
  EnrageAnywhere,
  WitherIsAnAttack,
  DarklingShedsDebuffs,
  NewBloodForBlood,
  FirstDeathNotFatal,
  AcidSplitRolls,
  IntangibleNeverRaises,
  LamentSkipsGaps,
  // Between fights
  ThiefEscape,
  FallingBottled,
  DollysMirror,
  RemovesPicked,
  Necronomicurse,
  IdolOnEventGold,
  RemovalPrice,
  BonfireUncommon,
  SozuStopsBrew,
  ToriiOnlyAttacks,
  TransformPool,
  AstrolabeColorless,
  DrawBeforeNeow,
  BrewFillsInOrder,
  BottleKeepsCard,
  EggWithCourier,
  EggUpgradesOnce,
  ClericAfterEvents,
  TeaKeeps,
};

struct DepartureInfo {
  Departure key;
  std::string_view name;
  std::string_view rule;
  std::string_view evidence;
};

inline constexpr auto kDepartures = std::to_array<DepartureInfo>({
    // In fights
    {Departure::RageCost, "rage_cost", "Rage costs 0. The traces charge 1.",
     "The cost printed on the card."},
    {Departure::TripCost, "trip_cost", "Trip costs 0. The traces charge 1.",
     "The cost printed on the card, and recorded states of the real game."},
    {Departure::ForethoughtPlus, "forethought_plus",
     "Forethought+ takes any number of cards. The traces take one.",
     "The card's text; the traces mark it as suspect."},
    {Departure::BarkLiquidMemories, "bark_liquid_memories",
     "With Sacred Bark, Liquid Memories returns two cards. The traces return one.",
     "The relic's text; the traces mark it as suspect."},
    {Departure::MagicFlower, "magic_flower",
     "Magic Flower also raises the healing that ends a fight, such as Burning Blood's.",
     "The traces mark it as suspect."},
    {Departure::ToyOrnithopter, "toy_ornithopter",
     "Toy Ornithopter heals 5 HP for each potion used. In the traces it does nothing.",
     "The relic's text; the traces mark it as suspect."},
    {Departure::UpgradeKeepsDiscount, "upgrade_keeps_discount",
     "A card upgraded in a fight keeps its discount, such as Blood for Blood's. The traces reset "
     "its cost.",
     "The text of the cards that give the discount."},
    {Departure::BurnNotUpgraded, "burn_not_upgraded",
     "Armaments+ and Blessing of the Forge leave a Burn as it is. The traces upgrade it.",
     "Statuses have no upgrade to take; Armaments and Apotheosis skip them in the traces too."},
    {Departure::FreeCardKeepsX, "free_card_keeps_x",
     "A Whirlwind made by Metamorphosis still costs X. The traces show it as 0, yet spend all the "
     "energy.",
     "The card's text needs an X."},
    {Departure::SoleMemoryIsFree, "sole_memory_is_free",
     "Liquid Memories makes the card free even when it was the only one discarded.",
     "The potion's text."},
    {Departure::DropkickVigor, "dropkick_vigor",
     "Vigor adds to Dropkick. The traces spend it for nothing.", "Akabeko's text."},
    {Departure::PainRupture, "pain_rupture", "HP lost to Pain triggers Rupture.",
     "Rupture's text."},
    {Departure::CopiedXIsFree, "copied_x_is_free",
     "The second play of an X-cost card spends no energy. The traces spend what is left.",
     "The text of Double Tap and Necronomicon."},
    {Departure::PlayLimitBindsAll, "play_limit_binds_all",
     "Velvet Choker and Normality also stop cards that are played for you.",
     "The relic's and the card's text."},
    {Departure::PlayTopShuffles, "play_top_shuffles",
     "A shuffle caused by Havoc, Mayhem or Distilled Chaos counts for Sundial and The Abacus.",
     "The relics' text."},
    {Departure::UnceasingTop, "unceasing_top",
     "Unceasing Top's draw is finished before the next decision. The traces put off its shuffle "
     "and on-draw effects.",
     "The relic's text."},
    {Departure::InsectNeverHeals, "insect_never_heals",
     "Preserved Insect does not raise the HP that Neow's Lament has set to 1.",
     "The relics' text."},
    {Departure::ImplantFeedsFish, "implant_feeds_fish",
     "Writhing Mass's Parasite pays Ceramic Fish.", "The relic's text."},
    {Departure::OrbsGainStrengthOnce, "orbs_gain_strength_once",
     "Philosopher's Stone gives Bronze Orbs 1 Strength. The traces give 2.", "The relic's text."},
    {Departure::ThornsSplit, "thorns_split",
     "A large slime that thorns bring to half health splits. The traces roll it a new move.",
     "Split's text."},
    {Departure::LargeShackled, "large_shackled",
     "Transient regains all the Strength that it lost. The traces' count wraps above 127.",
     "Shifting's text."},
    {Departure::InfernalBladeCost, "infernal_blade_cost",
     "Infernal Blade+ costs 0. The traces charge 1.",
     "The cost printed on the card; its upgrade does nothing else."},
    {Departure::EnrageAnywhere, "enrage_anywhere",
     "Gremlin Nob's Enrage works in the Colosseum too. In the traces it does nothing there.",
     "Enrage's text."},
    {Departure::WitherIsAnAttack, "wither_is_an_attack",
     "Writhing Mass's Wither is an attack for Spot Weakness. The traces show no damage for it, yet "
     "deal it.",
     "Spot Weakness's text."},
    {Departure::DarklingShedsDebuffs, "darkling_sheds_debuffs",
     "A Darkling's death ends its Weak and Vulnerable. The traces add the old turns to the next it "
     "gets.",
     "The text of the cards that give them."},
    {Departure::NewBloodForBlood, "new_blood_for_blood",
     "A Blood for Blood made in a fight counts the HP lost before it. The traces start it at full "
     "cost.",
     "The card's text."},
    {Departure::FirstDeathNotFatal, "first_death_not_fatal",
     "The Awakened One's first death does not grow Ritual Dagger.",
     "It is not Fatal for Feed or Hand of Greed in the traces either."},
    {Departure::AcidSplitRolls, "acid_split_rolls",
     "A large Acid Slime's split spends only the first moves of its halves. The traces throw two "
     "more rolls away, which moves every later intent.",
     "The intents of the recorded Act 1's boss fight, on its seventh turn."},
    {Departure::IntangibleNeverRaises, "intangible_never_raises",
     "An attack for 0 does nothing to an Intangible monster. The traces' simulator deals 1.",
     "Intangible's text, which only reduces."},
    {Departure::LamentSkipsGaps, "lament_skips_gaps",
     "Neow's Lament leaves the places kept for summons empty. The traces' simulator gives each "
     "1 HP.",
     "The relic's text."},
    // Between fights
    {Departure::ThiefEscape, "thief_escape",
     "When every monster of a hallway fight runs away, it pays no gold and drops no potion. The "
     "traces pay in full.",
     "The later gold and potions of run histories c09 and c14; the traces mark it as suspect."},
    {Departure::FallingBottled, "falling_bottled", "Falling never takes a bottled card.",
     "The traces mark it as suspect."},
    {Departure::DollysMirror, "dollys_mirror",
     "Dolly's Mirror copies a card. In the traces it does nothing.",
     "The relic's text; the traces mark it as suspect."},
    {Departure::RemovesPicked, "removes_picked",
     "Of several cards, those picked are removed. Unless they were picked in deck order, the "
     "traces remove their neighbours.",
     "The text of Astrolabe, Empty Cage and each such event."},
    {Departure::Necronomicurse, "necronomicurse",
     "Necronomicon comes with its curse. In the traces it does not.",
     "The relic's text, and the decks of run histories a29 and c28."},
    {Departure::IdolOnEventGold, "idol_on_event_gold",
     "Golden Idol also raises the gold of an event's fight.",
     "The relic's text, and the gold of run histories a07 and a19."},
    {Departure::RemovalPrice, "removal_price",
     "With Smiling Mask a removal costs 50 whatever the discounts, and The Courier takes nothing "
     "off Membership Card's half price.",
     "The mask's text, and shop bills in run histories a18, a32, a42 and a46."},
    {Departure::BonfireUncommon, "bonfire_uncommon",
     "An uncommon card offered to the Bonfire Spirits heals in full. The traces heal 10.",
     "Run history c43, in which it heals 14."},
    {Departure::SozuStopsBrew, "sozu_stops_brew",
     "With Sozu, Entropic Brew gives no potions outside a fight either.", "The relic's text."},
    {Departure::ToriiOnlyAttacks, "torii_only_attacks", "Torii does not soften an event's damage.",
     "The relic's text, which speaks of attacks."},
    {Departure::TransformPool, "transform_pool",
     "A transform draws from its pool with the old card taken out. The traces close that gap for "
     "one draw only, so most later cards are off by one.",
     "Astrolabe's cards in run histories a32, b01 and c02."},
    {Departure::AstrolabeColorless, "astrolabe_colorless",
     "Astrolabe also upgrades a colourless card.", "The relic's text."},
    {Departure::DrawBeforeNeow, "draw_before_neow",
     "The game has made one draw on the misc stream by the time of Neow, which moves the cards "
     "that his Astrolabe, Tiny House, War Paint or Whetstone affects.",
     "Astrolabe's cards in run history c04."},
    {Departure::BrewFillsInOrder, "brew_fills_in_order",
     "Outside a fight too, Entropic Brew's first potion goes to the first empty slot. The traces "
     "throw away a potion for each full slot before it.",
     "Run histories a26, a28, a29 and c15, in which a brew with one slot to fill gives its first "
     "potion."},
    {Departure::BottleKeepsCard, "bottle_keeps_card",
     "A bottle keeps its card when a curse before it leaves the deck. In the traces it slips to "
     "the next card.",
     "The bottles' text."},
    {Departure::EggWithCourier, "egg_with_courier",
     "A bought egg upgrades the shop's cards. The traces show that only without The Courier.",
     "The eggs' text."},
    {Departure::EggUpgradesOnce, "egg_upgrades_once",
     "Molten Egg leaves an upgraded Searing Blow as it is. The traces' simulator upgrades it when "
     "it is offered and again when it is taken.",
     "The relic's text, which gives one upgrade."},
    {Departure::ClericAfterEvents, "cleric_after_events",
     "Face of Cleric works after every event's fight. In the traces' simulator it does so only "
     "at the Mysterious Sphere.",
     "The relic's text."},
    {Departure::TeaKeeps, "tea_keeps",
     "Ancient Tea Set serves the next fight after a rest site, however many rooms on. The traces "
     "serve every fight of the very next room, and no other.",
     "The relic's text."},
});
static_assert(in_key_order(kDepartures));

class Departures {
 public:
  constexpr void note(Departure departure) { bits_ |= bit(departure); }
  constexpr void note_if(bool differs, Departure departure) {
    if (differs) note(departure);
  }
  constexpr void merge(Departures others) { bits_ |= others.bits_; }
  constexpr bool has(Departure departure) const { return (bits_ & bit(departure)) != 0; }

 private:
  static_assert(kDepartures.size() <= 64);
  static constexpr std::uint64_t bit(Departure departure) {
    return std::uint64_t{1} << static_cast<int>(departure);
  }

  std::uint64_t bits_ = 0;
};

}  // namespace slay
