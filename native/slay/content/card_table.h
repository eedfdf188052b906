#pragma once

// The rows of the card table. Include slay/content/cards.h, which defines their columns.

namespace slay {
namespace card_table {

using enum CardId;
using CardRarity::Basic, CardRarity::Common, CardRarity::Uncommon, CardRarity::Rare,
    CardRarity::Special;
using CardType::Attack, CardType::Skill, CardType::Power;

struct Names {
  constexpr Names(const char* both) : id(both), name(both) {}
  constexpr Names(const char* game_id, const char* printed) : id(game_id), name(printed) {}
  std::string_view id, name;
};

constexpr CardInfo red(CardId card, Names names, CardType type, CardRarity rarity, CardValue cost,
                       CardValue flags, CardNumbers numbers = {}) {
  return {numbers, card, type, rarity, CardColor::Red, cost, flags, names.id, names.name};
}

constexpr CardInfo colorless(CardId card, Names names, CardType type, CardRarity rarity,
                             CardValue cost, CardValue flags, CardNumbers numbers = {}) {
  return {numbers, card, type, rarity, CardColor::Colorless, cost, flags, names.id, names.name};
}

constexpr CardInfo status(CardId card, Names names, CardValue cost, CardValue flags,
                          CardNumbers numbers = {}) {
  return colorless(card, names, CardType::Status, Common, cost, flags, numbers);
}

constexpr CardInfo curse(CardId card, Names names, CardRarity rarity, CardValue cost,
                         CardValue flags, CardNumbers numbers = {}) {
  return {numbers, card,  CardType::Curse, rarity,    CardColor::Curse,
          cost,    flags, names.id,        names.name};
}

inline constexpr std::array<CardInfo, kCardCount> kCards = {
    colorless(None, "", CardType::Status, Special, kUnplayable, 0),

    red(Strike, {"Strike_R", "Strike"}, Attack, Basic, 1, kTargeted | kStrike, {.damage = {6, 9}}),
    red(Defend, {"Defend_R", "Defend"}, Skill, Basic, 1, 0, {.block = {5, 8}}),
    red(Bash, "Bash", Attack, Basic, 2, kTargeted, {.damage = {8, 10}, .magic = {2, 3}}),
    red(Anger, "Anger", Attack, Common, 0, kTargeted, {.damage = {6, 8}}),
    red(Armaments, "Armaments", Skill, Common, 1, 0, {.block = 5}),
    red(BodySlam, "Body Slam", Attack, Common, {1, 0}, kTargeted, {.hits = 1}),
    red(Clash, "Clash", Attack, Common, 0, kTargeted | kConditional, {.damage = {14, 18}}),
    red(Cleave, "Cleave", Attack, Common, 1, kHitsAll, {.damage = {8, 11}}),
    red(Clothesline, "Clothesline", Attack, Common, 2, kTargeted,
        {.damage = {12, 14}, .magic = {2, 3}}),
    red(Flex, "Flex", Skill, Common, 0, 0, {.magic = {2, 4}}),
    red(Havoc, "Havoc", Skill, Common, {1, 0}, 0),
    red(Headbutt, "Headbutt", Attack, Common, 1, kTargeted, {.damage = {9, 12}}),
    red(HeavyBlade, "Heavy Blade", Attack, Common, 2, kTargeted, {.damage = 14, .magic = {3, 5}}),
    red(IronWave, "Iron Wave", Attack, Common, 1, kTargeted, {.damage = {5, 7}, .block = {5, 7}}),
    red(PerfectedStrike, "Perfected Strike", Attack, Common, 2, kTargeted | kStrike,
        {.damage = 6, .magic = {2, 3}}),
    red(PommelStrike, "Pommel Strike", Attack, Common, 1, kTargeted | kStrike,
        {.damage = {9, 10}, .draw = {1, 2}}),
    red(ShrugItOff, "Shrug It Off", Skill, Common, 1, 0, {.block = {8, 11}, .draw = 1}),
    red(SwordBoomerang, "Sword Boomerang", Attack, Common, 1, 0, {.damage = 3, .hits = {3, 4}}),
    red(Thunderclap, "Thunderclap", Attack, Common, 1, kHitsAll, {.damage = {4, 7}, .magic = 1}),
    red(TrueGrit, "True Grit", Skill, Common, 1, 0, {.block = {7, 9}}),
    red(TwinStrike, "Twin Strike", Attack, Common, 1, kTargeted | kStrike,
        {.damage = {5, 7}, .hits = 2}),
    red(Warcry, "Warcry", Skill, Common, 0, kExhausts, {.draw = {1, 2}}),
    red(WildStrike, "Wild Strike", Attack, Common, 1, kTargeted | kStrike, {.damage = {12, 17}}),
    red(BattleTrance, "Battle Trance", Skill, Uncommon, 0, 0, {.draw = {3, 4}}),
    red(BloodForBlood, "Blood for Blood", Attack, Uncommon, {4, 3}, kTargeted,
        {.damage = {18, 22}}),
    red(Bloodletting, "Bloodletting", Skill, Uncommon, 0, 0, {.magic = {2, 3}, .hp_loss = 3}),
    red(BurningPact, "Burning Pact", Skill, Uncommon, 1, 0, {.draw = {2, 3}}),
    red(Carnage, "Carnage", Attack, Uncommon, 2, kTargeted | kEthereal, {.damage = {20, 28}}),
    red(Combust, "Combust", Power, Uncommon, 1, 0, {.magic = {5, 7}}),
    red(DarkEmbrace, "Dark Embrace", Power, Uncommon, {2, 1}, 0, {.magic = 1}),
    red(Disarm, "Disarm", Skill, Uncommon, 1, kTargeted | kExhausts, {.magic = {2, 3}}),
    red(Dropkick, "Dropkick", Attack, Uncommon, 1, kTargeted, {.damage = {5, 8}}),
    red(DualWield, "Dual Wield", Skill, Uncommon, 1, 0, {.magic = {1, 2}}),
    red(Entrench, "Entrench", Skill, Uncommon, {2, 1}, 0),
    red(Evolve, "Evolve", Power, Uncommon, 1, 0, {.magic = {1, 2}}),
    red(FeelNoPain, "Feel No Pain", Power, Uncommon, 1, 0, {.magic = {3, 4}}),
    red(FireBreathing, "Fire Breathing", Power, Uncommon, 1, 0, {.magic = {6, 10}}),
    red(FlameBarrier, "Flame Barrier", Skill, Uncommon, 2, 0, {.block = {12, 16}, .magic = {4, 6}}),
    red(GhostlyArmor, "Ghostly Armor", Skill, Uncommon, 1, kEthereal, {.block = {10, 13}}),
    red(Hemokinesis, "Hemokinesis", Attack, Uncommon, 1, kTargeted,
        {.damage = {15, 20}, .hp_loss = 2}),
    red(InfernalBlade, "Infernal Blade", Skill, Uncommon, {1, 0}, kExhausts),
    red(Inflame, "Inflame", Power, Uncommon, 1, 0, {.magic = {2, 3}}),
    red(Intimidate, "Intimidate", Skill, Uncommon, 0, kHitsAll | kExhausts, {.magic = {1, 2}}),
    red(Metallicize, "Metallicize", Power, Uncommon, 1, 0, {.magic = {3, 4}}),
    red(PowerThrough, "Power Through", Skill, Uncommon, 1, 0, {.block = {15, 20}, .magic = 2}),
    red(Pummel, "Pummel", Attack, Uncommon, 1, kTargeted | kExhausts,
        {.damage = 2, .hits = {4, 5}}),
    red(Rage, "Rage", Skill, Uncommon, 0, 0, {.magic = {3, 5}}),
    red(Rampage, "Rampage", Attack, Uncommon, 1, kTargeted, {.damage = 8, .magic = {5, 8}}),
    red(RecklessCharge, "Reckless Charge", Attack, Uncommon, 0, kTargeted, {.damage = {7, 10}}),
    red(Rupture, "Rupture", Power, Uncommon, 1, 0, {.magic = {1, 2}}),
    red(SearingBlow, "Searing Blow", Attack, Uncommon, 2, kTargeted, {.damage = {12, 16}}),
    red(SecondWind, "Second Wind", Skill, Uncommon, 1, 0, {.block = {5, 7}}),
    red(SeeingRed, "Seeing Red", Skill, Uncommon, {1, 0}, kExhausts, {.magic = 2}),
    red(Sentinel, "Sentinel", Skill, Uncommon, 1, 0, {.block = {5, 8}, .magic = {2, 3}}),
    red(SeverSoul, "Sever Soul", Attack, Uncommon, 2, kTargeted, {.damage = {16, 22}}),
    red(Shockwave, "Shockwave", Skill, Uncommon, 2, kHitsAll | kExhausts, {.magic = {3, 5}}),
    red(SpotWeakness, "Spot Weakness", Skill, Uncommon, 1, kTargeted, {.magic = {3, 4}}),
    red(Uppercut, "Uppercut", Attack, Uncommon, 2, kTargeted, {.damage = 13, .magic = {1, 2}}),
    red(Whirlwind, "Whirlwind", Attack, Uncommon, kXCost, kHitsAll, {.damage = {5, 8}}),
    red(Barricade, "Barricade", Power, Rare, {3, 2}, 0),
    red(Berserk, "Berserk", Power, Rare, 0, 0, {.magic = {2, 1}}),
    red(Bludgeon, "Bludgeon", Attack, Rare, 3, kTargeted, {.damage = {32, 42}}),
    red(Brutality, "Brutality", Power, Rare, 0, {0, kInnate}, {.magic = 1}),
    red(Corruption, "Corruption", Power, Rare, {3, 2}, 0),
    red(DemonForm, "Demon Form", Power, Rare, 3, 0, {.magic = {2, 3}}),
    red(DoubleTap, "Double Tap", Skill, Rare, 1, 0, {.magic = {1, 2}}),
    red(Exhume, "Exhume", Skill, Rare, {1, 0}, kExhausts),
    red(Feed, "Feed", Attack, Rare, 1, kTargeted | kExhausts,
        {.damage = {10, 12}, .magic = {3, 4}}),
    red(FiendFire, "Fiend Fire", Attack, Rare, 2, kTargeted | kExhausts, {.damage = {7, 10}}),
    red(Immolate, "Immolate", Attack, Rare, 2, kHitsAll, {.damage = {21, 28}}),
    red(Impervious, "Impervious", Skill, Rare, 2, kExhausts, {.block = {30, 40}}),
    red(Juggernaut, "Juggernaut", Power, Rare, 2, 0, {.magic = {5, 7}}),
    red(LimitBreak, "Limit Break", Skill, Rare, 1, {kExhausts, 0}),
    red(Offering, "Offering", Skill, Rare, 0, kExhausts,
        {.draw = {3, 5}, .magic = 2, .hp_loss = 6}),
    red(Reaper, "Reaper", Attack, Rare, 2, kHitsAll | kExhausts, {.damage = {4, 5}}),

    colorless(BandageUp, "Bandage Up", Skill, Uncommon, 0, kExhausts, {.magic = {4, 6}}),
    colorless(Blind, "Blind", Skill, Uncommon, 0, {kTargeted, kHitsAll}, {.magic = 2}),
    colorless(DarkShackles, "Dark Shackles", Skill, Uncommon, 0, kTargeted | kExhausts,
              {.magic = {9, 15}}),
    colorless(DeepBreath, "Deep Breath", Skill, Uncommon, 0, 0, {.draw = {1, 2}}),
    colorless(Discovery, "Discovery", Skill, Uncommon, 1, {kExhausts, 0}),
    colorless(DramaticEntrance, "Dramatic Entrance", Attack, Uncommon, 0,
              kHitsAll | kExhausts | kInnate, {.damage = {8, 12}}),
    colorless(Enlightenment, "Enlightenment", Skill, Uncommon, 0, 0),
    colorless(Finesse, "Finesse", Skill, Uncommon, 0, 0, {.block = {2, 4}, .draw = 1}),
    colorless(FlashOfSteel, "Flash of Steel", Attack, Uncommon, 0, kTargeted,
              {.damage = {3, 6}, .draw = 1}),
    colorless(Forethought, "Forethought", Skill, Uncommon, 0, 0),
    colorless(GoodInstincts, "Good Instincts", Skill, Uncommon, 0, 0, {.block = {6, 9}}),
    colorless(Impatience, "Impatience", Skill, Uncommon, 0, 0, {.draw = {2, 3}}),
    colorless(JackOfAllTrades, {"Jack Of All Trades", "Jack of All Trades"}, Skill, Uncommon, 0,
              kExhausts, {.magic = {1, 2}}),
    colorless(Madness, "Madness", Skill, Uncommon, {1, 0}, kExhausts),
    colorless(MindBlast, "Mind Blast", Attack, Uncommon, {2, 1}, kTargeted | kInnate, {.hits = 1}),
    colorless(Panacea, "Panacea", Skill, Uncommon, 0, kExhausts, {.magic = {1, 2}}),
    colorless(PanicButton, {"PanicButton", "Panic Button"}, Skill, Uncommon, 0, kExhausts,
              {.block = {30, 40}, .magic = 2}),
    colorless(Purity, "Purity", Skill, Uncommon, 0, kExhausts, {.magic = {3, 5}}),
    colorless(SwiftStrike, "Swift Strike", Attack, Uncommon, 0, kTargeted | kStrike,
              {.damage = {7, 10}}),
    colorless(Trip, "Trip", Skill, Uncommon, 0, {kTargeted, kHitsAll}, {.magic = 2}),
    colorless(Apotheosis, "Apotheosis", Skill, Rare, {2, 1}, kExhausts),
    colorless(Chrysalis, "Chrysalis", Skill, Rare, 2, kExhausts, {.magic = {3, 5}}),
    colorless(HandOfGreed, {"HandOfGreed", "Hand of Greed"}, Attack, Rare, 2, kTargeted,
              {.damage = {20, 25}, .magic = {20, 25}}),
    colorless(Magnetism, "Magnetism", Power, Rare, {2, 1}, 0, {.magic = 1}),
    colorless(MasterOfStrategy, "Master of Strategy", Skill, Rare, 0, kExhausts, {.draw = {3, 4}}),
    colorless(Mayhem, "Mayhem", Power, Rare, {2, 1}, 0, {.magic = 1}),
    colorless(Metamorphosis, "Metamorphosis", Skill, Rare, 2, kExhausts, {.magic = {3, 5}}),
    colorless(Panache, "Panache", Power, Rare, 0, 0, {.magic = {10, 14}}),
    colorless(SadisticNature, "Sadistic Nature", Power, Rare, 0, 0, {.magic = {5, 7}}),
    colorless(SecretTechnique, "Secret Technique", Skill, Rare, 0,
              {kExhausts | kConditional, kConditional}),
    colorless(SecretWeapon, "Secret Weapon", Skill, Rare, 0,
              {kExhausts | kConditional, kConditional}),
    colorless(TheBomb, "The Bomb", Skill, Rare, 2, 0, {.magic = {40, 50}}),
    colorless(ThinkingAhead, "Thinking Ahead", Skill, Rare, 0, {kExhausts, 0}, {.draw = 2}),
    colorless(Transmutation, "Transmutation", Skill, Rare, kXCost, kExhausts),
    colorless(Violence, "Violence", Skill, Rare, 0, kExhausts, {.magic = {3, 4}}),
    colorless(Apparition, {"Ghostly", "Apparition"}, Skill, Special, 1,
              {kExhausts | kEthereal, kExhausts}, {.magic = 1}),
    colorless(Bite, "Bite", Attack, Special, 1, kTargeted, {.damage = {7, 8}, .magic = {2, 3}}),
    colorless(Jax, "J.A.X.", Skill, Special, 0, 0, {.magic = {2, 3}, .hp_loss = 3}),
    colorless(RitualDagger, {"RitualDagger", "Ritual Dagger"}, Attack, Special, 1,
              kTargeted | kExhausts, {.damage = 15, .magic = {3, 5}}),

    status(Burn, "Burn", kUnplayable, 0, {.magic = {2, 4}}),
    status(Dazed, "Dazed", kUnplayable, kEthereal),
    status(Slimed, "Slimed", 1, kExhausts),
    status(Void, "Void", kUnplayable, kEthereal),
    status(Wound, "Wound", kUnplayable, 0),

    curse(AscendersBane, {"AscendersBane", "Ascender's Bane"}, Special, kUnplayable, kEthereal),
    curse(Clumsy, "Clumsy", CardRarity::Curse, kUnplayable, kEthereal),
    curse(CurseOfTheBell, {"CurseOfTheBell", "Curse of the Bell"}, Special, kUnplayable, 0),
    curse(Decay, "Decay", CardRarity::Curse, kUnplayable, 0, {.magic = 2}),
    curse(Doubt, "Doubt", CardRarity::Curse, kUnplayable, 0, {.magic = 1}),
    curse(Injury, "Injury", CardRarity::Curse, kUnplayable, 0),
    curse(Necronomicurse, "Necronomicurse", Special, kUnplayable, 0),
    curse(Normality, "Normality", CardRarity::Curse, kUnplayable, 0, {.magic = 3}),
    curse(Pain, "Pain", CardRarity::Curse, kUnplayable, 0, {.magic = 1}),
    curse(Parasite, "Parasite", CardRarity::Curse, kUnplayable, 0, {.magic = 3}),
    curse(Pride, "Pride", Special, 1, kExhausts | kInnate),
    curse(Regret, "Regret", CardRarity::Curse, kUnplayable, 0),
    curse(Shame, "Shame", CardRarity::Curse, kUnplayable, 0, {.magic = 1}),
    curse(Writhe, "Writhe", CardRarity::Curse, kUnplayable, kInnate),
};

static_assert([] {
  for (std::size_t row = 0; row < kCards.size(); ++row) {
    if (kCards[row].card != static_cast<CardId>(row)) return false;
  }
  return true;
}());

}  // namespace card_table

using card_table::kCards;

}  // namespace slay
