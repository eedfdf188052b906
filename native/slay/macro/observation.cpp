#include "slay/macro/observation.h"

#include <algorithm>
#include <limits>

#include "slay/run/events.h"
#include "slay/run/rules.h"

namespace slay::macro {
namespace {

constexpr int kPercent = 100, kAverageCards = 10;

template <class Record>
constexpr int kSize = sizeof(Record) / sizeof(Feature);

// The blocks of one observation.
struct Observation {
  Observation(const env::Vocabulary& vocabulary, Feature* features)
      : words(vocabulary),
        run(*reinterpret_cast<SeenRun*>(features)),
        deck(features + kSize<SeenRun>),
        relics(deck + 2 * words.counted),
        potions(relics + words.relics),
        paths(reinterpret_cast<Path*>(potions + words.potions)),
        candidates(reinterpret_cast<Candidate*>(paths + 1 + kMapColumns)) {}

  const env::Vocabulary& words;
  SeenRun& run;
  Feature *deck, *relics, *potions;
  Path* paths;
  Candidate* candidates;
};

// Stores a number, an enum or a flag. What is too large reads as the largest feature.
template <class Value>
void put(Feature& feature, Value value) {
  using Limits = std::numeric_limits<Feature>;
  feature =
      static_cast<Feature>(std::clamp<int>(static_cast<int>(value), Limits::min(), Limits::max()));
}

void see_deck(const Hero& hero, Observation& seen) {
  std::array<int, static_cast<int>(CardType::Curse) + 1> types{};
  int upgraded = 0, damage = 0, block = 0, draw = 0, cost = 0;
  for (const DeckCard card : hero.deck) {
    const CardInfo& printed = info(card.id);
    const bool better = card.upgrades > 0;
    ++seen.deck[2 * seen.words.row(card.id) + better];
    ++types[static_cast<std::size_t>(printed.type)];
    upgraded += better;
    damage += printed.damage[better] * printed.hits[better];
    block += printed.block[better];
    draw += printed.draw[better];
    cost += std::max(printed.cost[better], 0);
  }
  const auto of_type = [&](CardType type) { return types[static_cast<std::size_t>(type)]; };
  const int size = std::max(hero.deck.size(), 1);
  SeenRun& run = seen.run;
  put(run.deck_size, hero.deck.size());
  put(run.attacks, of_type(CardType::Attack));
  put(run.skills, of_type(CardType::Skill));
  put(run.powers, of_type(CardType::Power));
  put(run.curses, of_type(CardType::Curse));
  put(run.upgraded, upgraded);
  put(run.attack_percent, kPercent * of_type(CardType::Attack) / size);
  put(run.damage, kAverageCards * damage / size);
  put(run.block, kAverageCards * block / size);
  put(run.draw, kAverageCards * draw / size);
  put(run.cost, kAverageCards * cost / size);
}

void see_hero(const Hero& hero, Observation& seen) {
  put(seen.run.hp, hero.hp);
  put(seen.run.max_hp, hero.max_hp);
  put(seen.run.missing_percent, kPercent - kPercent * hero.hp / std::max(hero.max_hp, 1));
  put(seen.run.gold, hero.gold);
  put(seen.run.relic_count, hero.relics.size());
  for (const RelicId relic : hero.relics) {
    const bool used_up = starting_counter(relic) > 0 && hero.relics.counter(relic) <= 0;
    put(seen.relics[seen.words.index(relic)], !used_up);
  }
  for (int slot = 0; slot < hero.potion_slots; ++slot) {
    const PotionId potion = hero.potion(slot);
    ++(potion == PotionId::None ? seen.run.free_slots : seen.run.potion_count);
    if (potion != PotionId::None) ++seen.potions[seen.words.index(potion)];
  }
  see_deck(hero, seen);
}

bool on_map(const Run& run) { return run.y >= 0 && run.y < kMapRows && run.x >= 0; }

void see_path(const Outlook& outlook, bool burning, bool flies, Path& seen) {
  for (std::size_t route = 0; route < kRouteNames.size(); ++route) {
    std::copy_n(outlook.routes[route].begin(), kCountedRooms.size(), seen.routes[route].begin());
  }
  std::copy_n(outlook.nearest.begin(), kCountedRooms.size(), seen.nearest.begin());
  seen.burning = burning;
  seen.flies = flies;
}

void see_paths(const Run& run, const Menu& choices, const Outlooks& ahead, Observation& seen) {
  const int row = run.y + 1;
  if (row >= kMapRows) return;
  const Row& next = ahead[row];
  const Columns burning = needs(run, Key::Emerald) ? leading_to_burning_elite(run.map, row) : 0;
  const Columns exits = on_map(run) ? run.map.at(run.x, run.y).exits : run.map.rooms_in(row);
  see_path(look_from({Room::None, exits}, next), (burning & exits) != 0, false, seen.paths[0]);
  for (const Choice choice : choices) {
    if (choice.kind != ChoiceKind::Map) continue;
    const int x = choice.index;
    see_path(next[x], has_column(burning, x), !has_column(exits, x), seen.paths[1 + x]);
  }
}

class Describer {
 public:
  Describer(const Run& run, const Observation& seen, Candidate& candidate)
      : run_(run), seen_(seen), out_(candidate) {}

  void describe(Choice choice, const EventPage& page) {
    const int at = choice.index;
    const Shop& shop = run_.shop;
    put(out_.kind, 1 + static_cast<int>(choice.kind));
    switch (choice.kind) {
      case ChoiceKind::Map: return put(out_.column, 1 + at);
      case ChoiceKind::Event: return option(page[at], at);
      case ChoiceKind::Match: {
        const SeenPair pair = seen_pair(run_.event.board, choice);
        put(out_.face_down, pair.face_down);
        return item(Use::Gain, pair.card);
      }
      case ChoiceKind::Gold: return put(out_.gold, run_.rewards.gold[at]);
      case ChoiceKind::Card: return item(Use::Gain, run_.rewards.cards[at][choice.second]);
      case ChoiceKind::Relic:
        return item(Use::Gain, run_.screen == Screen::BossRelic ? run_.boss_relics[at]
                                                                : run_.rewards.relics[at]);
      case ChoiceKind::TakePotion: return item(Use::Gain, run_.rewards.potions[at]);
      case ChoiceKind::Key:
        if (run_.rewards.key != Key::Sapphire || run_.rewards.relics.empty()) return;
        return item(Use::Lose, run_.rewards.relics.back());
      case ChoiceKind::Pick: return item(use_of(run_.grid.kind), run_.grid.card(run_.hero, at));
      case ChoiceKind::BuyCard: return purchase(shop.cards[at]);
      case ChoiceKind::BuyRelic: return purchase(shop.relics[at]);
      case ChoiceKind::BuyPotion: return purchase(shop.potions[at]);
      case ChoiceKind::BuyRemove: return put(out_.gold, -shop.remove_price);
      case ChoiceKind::Rest: return put(out_.hp, healed(rules::rest_heal(run_.hero)));
      case ChoiceKind::Open: return put(out_.cursed, run_.has(RelicId::CursedKey));
      case ChoiceKind::DrinkPotion:
      case ChoiceKind::DiscardPotion: return item(Use::Lose, run_.hero.potion(at));
      default: return;
    }
  }

 private:
  static Use use_of(GridKind kind) {
    switch (kind) {
      case GridKind::Remove: return Use::Lose;
      case GridKind::Upgrade: return Use::Upgrade;
      case GridKind::Transform:
      case GridKind::TransformUpgrade: return Use::Transform;
      case GridKind::Bottle: return Use::Bottle;
      case GridKind::Bonfire: return Use::Sacrifice;
      default: return Use::Gain;
    }
  }

  int healed(int amount) const {
    const Hero& hero = run_.hero;
    return hero.has(RelicId::MarkOfTheBloom) ? 0 : std::min(amount, hero.max_hp - hero.hp);
  }

  void item(Use use, DeckCard card) {
    if (card.id == CardId::None) return;
    const int row = seen_.words.row(card.id);
    put(out_.use, use);
    put(out_.card, seen_.words.index(card.id));
    put(out_.upgrades, card.upgrades);
    put(out_.copies, row != 0 ? seen_.deck[2 * row] + seen_.deck[2 * row + 1]
                              : std::ranges::count(run_.hero.deck, card.id, &DeckCard::id));
  }

  void item(Use use, RelicId relic) {
    if (relic == RelicId::None) return;
    put(out_.use, use);
    put(out_.relic, seen_.words.index(relic));
  }

  void item(Use use, PotionId potion) {
    put(out_.use, use);
    put(out_.potion, seen_.words.index(potion));
  }

  template <class Item>
  void purchase(const Ware<Item>& ware) {
    item(Use::Gain, ware.item);
    put(out_.gold, -ware.price);
  }

  // Of an exchange, what is lost is named: what is gained follows from the option.
  void option(const EventOption& terms, int place) {
    const EventState& event = run_.event;
    if (event.id == EventId::Neow) {
      put(out_.option, kFirstGift + static_cast<int>(event.neow[place].bonus));
      put(out_.cursed, event.neow[place].cost == NeowCost::Curse);
    } else {
      const int page = event.stage > 0 ? kOptionsOnPage : 0;
      put(out_.option, static_cast<int>(event.id) * kOptionsPerEvent + page + place);
    }
    put(out_.perk, terms.perk);
    put(out_.gold, terms.gold);
    put(out_.hp, healed(terms.heal) - terms.damage);
    put(out_.max_hp, terms.max_hp);
    put(out_.fatal, terms.damage >= run_.hero.hp);
    if (terms.lose_relic != RelicId::None) return item(Use::Lose, terms.lose_relic);
    if (terms.lose_card >= 0) return item(Use::Lose, run_.hero.deck[terms.lose_card]);
    if (terms.lose_potion >= 0) return item(Use::Lose, run_.hero.potion(terms.lose_potion));
    item(Use::Gain, DeckCard{terms.card});
    item(Use::Gain, terms.relic);
  }

  const Run& run_;
  const Observation& seen_;
  Candidate& out_;
};

}  // namespace

int feature_count(Character character) {
  const env::Vocabulary& words = env::vocabulary(character);
  return kSize<SeenRun> + 2 * words.counted + words.relics + words.potions +
         (1 + kMapColumns) * kSize<Path> + kMaxCandidates * kSize<Candidate>;
}

std::vector<Feature> observation(const Run& run, const Menu& choices) {
  std::vector<Feature> features(static_cast<std::size_t>(feature_count(run.hero.character)));
  Outlooks ahead;
  look_ahead(run.map, ahead);
  observe(run, choices, ahead, features.data());
  return features;
}

void observe(const Run& run, const Menu& choices, const Outlooks& ahead, Feature* features) {
  observe(run, choices, ahead, env::vocabulary(run.hero.character), features);
}

void observe(const Run& run, const Menu& choices, const Outlooks& ahead,
             const env::Vocabulary& words, Feature* features) {
  Observation seen(words, features);
  SeenRun& place = seen.run;
  int rows = kMapRows;
  while (rows > 0 && run.map.rooms_in(rows - 1) == 0) --rows;
  const int rows_left = std::max(rows - run.y - 1, 0);
  put(place.screen, run.screen);
  put(place.boss, run.boss);
  put(place.act, run.act);
  put(place.floor, run.floor);
  put(place.rows_left, rows_left);
  put(place.boss_next, rows_left == 0 && run.room != Room::Boss && run.room != Room::BossChest);
  put(place.ascension, run.setup.ascension);
  put(place.acts_left, std::max(run.setup.final_act - run.act, 0));
  put(place.needs_ruby, needs(run, Key::Ruby));
  put(place.needs_emerald, needs(run, Key::Emerald));
  put(place.needs_sapphire, needs(run, Key::Sapphire));
  if (run.screen == Screen::Grid) put(place.picks_left, run.grid.remaining);
  see_hero(run.hero, seen);
  see_paths(run, choices, ahead, seen);
  const EventPage page = event_page(run);
  for (int action = 0; action < choices.size(); ++action) {
    Describer(run, seen, seen.candidates[action]).describe(choices[action], page);
  }
}

}  // namespace slay::macro
