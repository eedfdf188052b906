#include "slay/bindings/run_views.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "slay/bindings/trace_format.h"
#include "slay/run/events.h"

namespace slay {
namespace {

namespace nb = nanobind;

// clang-format off
constexpr const char* kScreens[] = {
    "map", "event", "combat", "rewards", "grid", "shop", "rest", "chest", "boss_relic", "over"};
constexpr const char* kRooms[] = {nullptr, "M", "E", "R", "$", "?", "T", "B", "?", nullptr};
constexpr const char* kGrids[] = {
    "remove", "upgrade", "transform", "transform_upgrade", "duplicate", "bottle", "bonfire", "obtain"};
constexpr const char* kChests[] = {"Small", "Medium", "Large"};
constexpr const char* kTiers[] = {"common", "uncommon", "rare", "shop", "boss"};
constexpr const char* kPerks[] = {
    nullptr, "random_relic", "remove", "upgrade", "upgrade_random", "transform", "duplicate", "potions"};
constexpr const char* kNeowCosts[] = {
    "NONE", "TEN_PERCENT_HP_LOSS", "NO_GOLD", "CURSE", "PERCENT_DAMAGE"};
constexpr const char* kNeowBonuses[] = {
    "THREE_CARDS", "ONE_RANDOM_RARE_CARD", "REMOVE_CARD", "UPGRADE_CARD", "TRANSFORM_CARD",
    "RANDOM_COLORLESS", "THREE_SMALL_POTIONS", "RANDOM_COMMON_RELIC", "TEN_PERCENT_HP_BONUS",
    "THREE_ENEMY_KILL", "HUNDRED_GOLD", "RANDOM_COLORLESS_2", "REMOVE_TWO", "ONE_RARE_RELIC",
    "THREE_RARE_CARDS", "TWO_FIFTY_GOLD", "TRANSFORM_TWO_CARDS", "TWENTY_PERCENT_HP_BONUS",
    "BOSS_RELIC"};

struct Verb {
  const char* word;
  int numbers;
};
constexpr Verb kVerbs[kChoiceKindCount] = {
    {"map", 1}, {"boss", 0}, {"event", 1}, {"match", 2}, {"gold", 1}, {"card", 2}, {"bowl", 1},
    {"relic", 1}, {"take_potion", 1}, {"key", 0}, {"pick", 1}, {"buy_card", 1}, {"buy_relic", 1},
    {"buy_potion", 1}, {"buy_remove", 0}, {"rest", 0}, {"smith", 0}, {"recall", 0}, {"lift", 0},
    {"toke", 0}, {"dig", 0}, {"open", 0}, {"leave", 0}, {"potion", 1}, {"discard_potion", 1}};
// clang-format on

template <class Enum>
constexpr int at(Enum value) {
  return static_cast<int>(value);
}

template <class Id>
nb::object value_of(Id id)
  requires std::is_enum_v<Id>
{
  return id == Id::None ? nb::none() : nb::cast(info(id).id);
}
nb::object value_of(int number) { return nb::cast(number); }
nb::object value_of(DeckCard card) { return nb::cast(card_text(card.id, card.upgrades)); }
nb::object value_of(const CardOffer& offer);

template <class... Values>
nb::list list(Values&&... values) {
  nb::list result;
  (result.append(values), ...);
  return result;
}

nb::object value_of(NeowOffer offer) {
  return list(kNeowBonuses[at(offer.bonus)], kNeowCosts[at(offer.cost)]);
}

template <class Item>
nb::object value_of(const Ware<Item>& ware) {
  if (ware.price == kSoldOut) return nb::none();
  return list(value_of(ware.item), ware.price);
}

template <class Items>
nb::list list_of(const Items& items) {
  nb::list result;
  for (const auto& item : items) result.append(value_of(item));
  return result;
}

nb::object value_of(const CardOffer& offer) { return list_of(offer); }

std::string key_letters(int keys) {
  std::string letters;
  for (auto [key, letter] :
       {std::pair{Key::Ruby, 'R'}, {Key::Emerald, 'G'}, {Key::Sapphire, 'B'}}) {
    if ((keys & at(key)) != 0) letters += letter;
  }
  return letters;
}

void describe_rewards(const Rewards& rewards, nb::dict& offer) {
  offer["gold"] = list_of(rewards.gold);
  offer["cards"] = list_of(rewards.cards);
  offer["relics"] = list_of(rewards.relics);
  offer["potions"] = list_of(rewards.potions);
  if (rewards.key != Key::None) offer["key"] = key_letters(at(rewards.key));
}

void describe_grid(const Run& run, nb::dict& offer) {
  const Grid& grid = run.grid;
  nb::list cards, indexes;
  for (int index = 0; index < grid.size(); ++index) {
    cards.append(value_of(grid.card(run.hero, index)));
    indexes.append(grid.kind == GridKind::Obtain ? -1 : grid.deck_indexes[index]);
  }
  offer["kind"] = kGrids[at(grid.kind)];
  offer["remaining"] = grid.remaining;
  offer["cards"] = cards;
  offer["deck_index"] = indexes;
}

void describe_shop(const Shop& shop, nb::dict& offer) {
  offer["cards"] = list_of(shop.cards);
  offer["relics"] = list_of(shop.relics);
  offer["potions"] = list_of(shop.potions);
  offer["remove"] = shop.remove_price == kSoldOut ? nb::none() : value_of(shop.remove_price);
}

void describe_event(const EventState& event, nb::dict& offer) {
  offer["event"] = value_of(event.id);
  if (event.id == EventId::Neow) offer["neow"] = list_of(event.neow);
  if (event.id != EventId::MatchAndKeep) return;
  nb::list cards = list_of(event.board.cards);
  for (int index = 0; index < event.board.cards.size(); ++index) {
    if (event.board.is_taken(index)) cards[index] = nb::none();
  }
  offer["cards"] = cards;
}

}  // namespace

const char* screen_text(Screen screen) { return kScreens[at(screen)]; }
const char* room_symbol(Room room) { return kRooms[at(room)]; }

const char* kind_text(ChoiceKind kind) { return kVerbs[at(kind)].word; }
const char* perk_text(Perk perk) { return kPerks[at(perk)]; }
const char* gift_text(NeowBonus gift) { return kNeowBonuses[at(gift)]; }

std::string choice_text(const Run& run, Choice choice) {
  int index = choice.index;
  if (choice.kind == ChoiceKind::Event) {  // the traces count enabled options alone
    const EventPage page = event_page(run);
    for (int place = 0; place < choice.index; ++place) index -= !page[place].enabled;
  }
  const Verb& verb = kVerbs[at(choice.kind)];
  std::string text = verb.word;
  if (verb.numbers > 0) text += ' ' + std::to_string(index);
  if (verb.numbers > 1) text += ' ' + std::to_string(choice.second);
  return text;
}

nb::dict run_state(const Run& run) {
  const Hero& hero = run.hero;
  const RunStreams& rng = run.rng;
  nb::dict state;
  state["act"] = run.act;
  state["floor"] = run.floor;
  state["hp"] = hero.hp;
  state["max_hp"] = hero.max_hp;
  state["gold"] = hero.gold;
  state["deck"] = list_of(hero.deck);
  state["relics"] = relic_list(hero.relics);
  state["potions"] = potion_list(hero.potions, hero.potion_slots);
  state["keys"] = key_letters(run.keys);
  state["rng"] =
      list(rng.card.counter, rng.event.counter, rng.merchant.counter, rng.monster.counter,
           rng.potion.counter, rng.relic.counter, rng.treasure.counter, rng.misc.counter);
  return state;
}

nb::dict run_offer(const Run& run) {
  nb::dict offer;
  switch (run.screen) {
    case Screen::Event: describe_event(run.event, offer); break;
    case Screen::Rewards: describe_rewards(run.rewards, offer); break;
    case Screen::Grid: describe_grid(run, offer); break;
    case Screen::Shop: describe_shop(run.shop, offer); break;
    case Screen::Chest: offer["size"] = kChests[at(run.chest.size)]; break;
    case Screen::BossRelic: offer["relics"] = list_of(run.boss_relics); break;
    default: break;
  }
  return offer;
}

nb::list event_options(const Run& run) {
  nb::list options;
  for (const EventOption& option : event_page(run)) {
    const Hero& hero = run.hero;
    nb::dict terms;
    terms["label"] = option.label;
    terms["enabled"] = option.enabled;
    terms["max_hp"] = option.max_hp;
    terms["damage"] = option.damage;
    terms["heal"] = option.heal;
    terms["gold"] = option.gold;
    terms["lose_relic"] = value_of(option.lose_relic);
    terms["lose_card"] = option.lose_card < 0 ? nb::none() : value_of(hero.deck[option.lose_card]);
    terms["lose_potion"] =
        option.lose_potion < 0 ? nb::none() : value_of(hero.potion(option.lose_potion));
    terms["relic"] = value_of(option.relic);
    terms["card"] = value_of(option.card);
    terms["perk"] = option.perk == Perk::None ? nb::none() : nb::cast(kPerks[at(option.perk)]);
    terms["count"] = option.count;
    terms["note"] = option.note;
    options.append(terms);
  }
  return options;
}

nb::dict act_plan(const Run& run) {
  nb::list rooms;
  for (int y = 0; y < kMapRows; ++y) {
    for (int x = 0; x < kMapColumns; ++x) {
      const MapNode& node = run.map.at(x, y);
      if (node.room == Room::None) continue;
      nb::list exits;
      for (int next = 0; next < kMapColumns; ++next) {
        if (has_column(node.exits, next)) exits.append(next);
      }
      rooms.append(list(x, y, room_symbol(node.room), exits));
    }
  }
  nb::dict burning;
  burning["x"] = run.map.burning.x;
  burning["y"] = run.map.burning.y;
  burning["buff"] = run.map.burning.buff;
  nb::dict plan;
  plan["boss"] = value_of(run.boss);
  plan["map"] = rooms;
  plan["burning_elite"] = run.map.burning.x < 0 ? nb::none() : nb::object(burning);
  plan["monster_list"] = list_of(run.pools.hallways);
  plan["elite_list"] = list_of(run.pools.elites);
  return plan;
}

nb::dict relic_pools(const Run& run) {
  nb::dict pools;
  for (unsigned tier = 0; tier < run.pools.relics.size(); ++tier) {
    pools[kTiers[tier]] = list_of(run.pools.relics[tier]);
  }
  return pools;
}

}  // namespace slay
