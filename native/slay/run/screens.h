#pragma once

#include <array>
#include <cstdint>

#include "core/fixed_list.h"
#include "slay/content/encounters.h"
#include "slay/content/events.h"
#include "slay/hero.h"

// What each screen between fights offers, and the choices made on them.
namespace slay {

enum class Screen : std::uint8_t {
  Map,
  Event,
  Combat,
  Rewards,
  Grid,  // pick cards, one at a time
  Shop,
  Rest,
  Chest,
  BossRelic,
  Over,
};

enum class ChoiceKind : std::uint8_t {
  Map,  // index: the column
  Boss,
  Event,  // index: the option's place on the page, disabled options counted
  Match,  // index < second: two cards of Match and Keep
  Gold,
  Card,  // index: the reward; second: the card in it
  Bowl,
  Relic,  // a reward, or one of the boss's three
  TakePotion,
  Key,
  Pick,
  BuyCard,
  BuyRelic,
  BuyPotion,
  BuyRemove,
  Rest,
  Smith,
  Recall,
  Lift,
  Toke,
  Dig,
  Open,
  Leave,
  DrinkPotion,  // index: the slot
  DiscardPotion,
};
inline constexpr int kChoiceKindCount = static_cast<int>(ChoiceKind::DiscardPotion) + 1;

struct Choice {
  ChoiceKind kind;
  std::uint8_t index;
  std::uint8_t second;

  Choice() = default;
  constexpr Choice(ChoiceKind what, int first_index = 0, int second_index = 0)
      : kind(what),
        index(static_cast<std::uint8_t>(first_index)),
        second(static_cast<std::uint8_t>(second_index)) {}
  constexpr bool operator==(const Choice&) const = default;
};

using Choices = core::FixedList<Choice, kMaxDeck + 2 * kMaxPotionSlots>;

enum class Key : std::uint8_t { None = 0, Ruby = 1, Emerald = 2, Sapphire = 4 };

using CardOffer = core::FixedList<DeckCard, 4>;

// Each list closes up as its rewards are taken.
struct Rewards {
  core::FixedList<std::int32_t, 2> gold{};  // what a thief took comes last
  core::FixedList<CardOffer, 5> cards{};
  core::FixedList<RelicId, 3> relics{};
  core::FixedList<PotionId, 5> potions{};
  Key key = Key::None;  // the sapphire key and the last relic rule each other out
};

enum class GridKind : std::uint8_t {
  Remove,
  Upgrade,
  Transform,
  TransformUpgrade,
  Duplicate,
  Bottle,
  Bonfire,
  Obtain,
};

// What follows the last pick: the rewards that the grid covered, or the rest of the Designer's full
// service.
enum class AfterGrid : std::uint8_t { Nothing, Rewards, UpgradeRandom };

struct Grid {
  GridKind kind = GridKind::Remove;
  std::int32_t remaining = 0;
  core::FixedList<std::uint8_t, kMaxDeck> deck_indexes{};  // the candidates left
  core::FixedList<DeckCard, 20> new_cards{};               // the candidates of Obtain
  core::FixedList<std::uint8_t, 3> picked{};               // deck indexes
  AfterGrid then = AfterGrid::Nothing;

  constexpr int size() const {
    return kind == GridKind::Obtain ? new_cards.size() : deck_indexes.size();
  }
  constexpr DeckCard card(const Hero& hero, int index) const {
    return kind == GridKind::Obtain ? new_cards[index] : hero.deck[deck_indexes[index]];
  }
};

inline constexpr int kSoldOut = -1;

template <class Item>
struct Ware {
  Item item{};
  std::int32_t price = kSoldOut;

  constexpr bool within(int gold) const { return price != kSoldOut && price <= gold; }
};

struct Shop {
  core::FixedList<Ware<DeckCard>, 7> cards{};
  core::FixedList<Ware<RelicId>, 3> relics{};
  core::FixedList<Ware<PotionId>, 3> potions{};
  std::int32_t remove_price = kSoldOut;
};

enum class ChestSize : std::uint8_t { Small, Medium, Large };

struct Chest {
  ChestSize size = ChestSize::Small;
  std::int32_t roll = 0;  // decides its gold and its relic's tier; hidden from a player
};

// clang-format off
enum class NeowBonus : std::uint8_t {
  ChooseCard, RandomRare, RemoveCard, UpgradeCard, TransformCard, ChooseColorless,
  ThreePotions, CommonRelic, SmallMaxHp, Lament, SmallGold,
  ChooseRareColorless, RemoveTwo, RareRelic, ChooseRare, LargeGold, TransformTwo, LargeMaxHp,
  BossSwap,
};
// clang-format on
enum class NeowCost : std::uint8_t { None, MaxHp, AllGold, Curse, Damage };

struct NeowOffer {
  NeowBonus bonus;
  NeowCost cost;
};

// Match and Keep's twelve cards. A player knows only those that are `seen`.
struct MatchBoard {
  core::FixedList<DeckCard, 12> cards{};
  std::uint16_t seen = 0;
  std::uint16_t taken = 0;

  constexpr bool is_seen(int index) const { return (seen >> index & 1) != 0; }
  constexpr bool is_taken(int index) const { return (taken >> index & 1) != 0; }
};

// An event in progress. What a player sees of it is its page: see slay/run/events.h.
struct EventState {
  EventId id = EventId::None;
  std::int32_t stage = 0;               // pages turned, searches made or tries used
  std::int32_t chosen = 0;              // the option taken last
  std::array<std::int32_t, 4> rolls{};  // the event's own; some are hidden from a player
  core::FixedList<NeowOffer, 4> neow{};
  bool curse_owed = false;  // to Neow, who gives it after his gift
  MatchBoard board;
};

}  // namespace slay
