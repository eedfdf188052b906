#include "slay/live/screens.h"

#include <map>
#include <utility>

#include "slay/live/commands.h"
#include "slay/live/events.h"
#include "slay/run/events.h"

namespace slay::live {
namespace {

using Kind = ChoiceKind;

// A button that is missing for now, in the middle of an animation, comes with time.
std::string or_wait(std::string command) { return command.empty() ? kWait : command; }

std::optional<GridKind> grid_of(Perk perk) {
  switch (perk) {
    case Perk::Remove: return GridKind::Remove;
    case Perk::Upgrade: return GridKind::Upgrade;
    case Perk::Transform: return GridKind::Transform;
    case Perk::Duplicate: return GridKind::Duplicate;
    default: return std::nullopt;
  }
}

// The deck index of a listed card, among those not yet `used`; -1 if the deck has no such card.
int deck_index(const Json& card, const Json& deck, std::vector<bool>& used) {
  for (int index = 0; index < deck.size(); ++index) {
    const Json& held = deck.at(index);
    if (used[static_cast<std::size_t>(index)] || held["uuid"].text() != card["uuid"].text())
      continue;
    used[static_cast<std::size_t>(index)] = true;
    return index;
  }
  return -1;
}

// Where `choose` finds each of an event's options, or -1. It counts in `choice_list`, which in an
// edited recording can lack an option that is not marked as disabled.
std::vector<int> listed_places(const Json& options, const Json& listed) {
  const auto enabled = [](const Json& option) { return !option["disabled"].flag(); };
  auto unlisted = std::ranges::count_if(options, enabled) - listed.size();
  std::vector<int> places;
  int next = 0;
  for (const Json& option : options) {
    const bool left_out = enabled(option) && unlisted > 0 &&
                          plain(option["label"].text()) != plain(listed.at(next).text());
    unlisted -= left_out;
    places.push_back(enabled(option) && !left_out ? next++ : -1);
  }
  return places;
}

}  // namespace

std::optional<std::string> Floor::read(const Json& message, Run& run, Notes& notes) {
  offers_.clear();
  screen_ = message["game_state"]["screen_type"].text();
  cards_skipped_ += std::exchange(skipping_, false) && screen_ != "CARD_REWARD";
  if (Step command = read_screen(message, run, notes)) return command;
  if (std::exchange(settling_, false)) return kWait;
  const Choices choices = run.choices();
  if (std::ranges::none_of(choices, [&](Choice choice) { return takes(choice); })) {
    if (offers_.size() == 1) return offers_[0].command;
    throw Unreadable("the engine has none of the choices on this screen");
  }
  offer_potions(message, run);
  return std::nullopt;
}

bool Floor::follow(const Json& message, Run& run, Notes& notes) {
  const Json& screen = message["game_state"]["screen_state"];
  const Json& options = screen["options"];
  // A page that has changed has had a choice made on it. A try of Match and Keep is two.
  const bool is_board = event_with_id(screen["event_id"].text()) == EventId::MatchAndKeep;
  if (options.size() >= 2) {
    std::string page;
    for (const Json& option : options) page += option["text"].text() + '\n';
    const bool turned = !event_page_.empty() && event_page_ != page;
    event_choices_ += turned && (!is_board || options.size() % 2 == 1);
    event_page_ = std::move(page);
  }
  return !read(message, run, notes);
}

bool Floor::takes(Choice choice) const {
  return std::ranges::find(offers_, choice, &Offer::choice) != offers_.end();
}

void Floor::offer(Choice choice, std::string command, std::string uuid) {
  if (!command.empty()) offers_.push_back({choice, std::move(command), std::move(uuid)});
}

void Floor::offer_potions(const Json& message, const Run& run) {
  for (int slot = 0; slot < run.hero.potion_slots && offers(message, "potion"); ++slot) {
    const Json& potion = message["game_state"]["potions"].at(slot);
    if (potion["can_use"].flag())
      offer({Kind::DrinkPotion, slot}, "potion use " + std::to_string(slot));
    if (potion["can_discard"].flag()) {
      offer({Kind::DiscardPotion, slot}, "potion discard " + std::to_string(slot));
    }
  }
}

Floor::Step Floor::read_screen(const Json& message, Run& run, Notes& notes) {
  const Json& state = message["game_state"];
  if (screen_ == "COMBAT_REWARD") return on_rewards(message, run, notes);
  if (screen_ == "SHOP_SCREEN") return on_shop(message, run, notes);
  if (screen_ == "NONE") return kWait;
  if (!offers(message, "choose")) return or_wait(right_button(message));
  if (screen_ == "MAP") return on_map(state, run);
  if (screen_ == "EVENT") return on_event(state, run);
  if (screen_ == "CARD_REWARD") return on_card_reward(message, run, notes);
  if (screen_ == "CHEST") return on_chest(message, run);
  if (screen_ == "BOSS_REWARD") return on_boss_relics(message, run, notes);
  if (screen_ == "REST") return on_campfire(message, run);
  if (screen_ == "GRID") return on_grid(message, run, notes);
  if (screen_ == "SHOP_ROOM") return declined_ ? or_wait(right_button(message)) : choose(0);
  throw Unreadable("the engine lacks the screen '" + screen_.substr(0, 80) + "'");
}

Floor::Step Floor::on_map(const Json& state, Run& run) {
  const Json& screen = state["screen_state"];
  run.screen = Screen::Map;
  if (screen["boss_available"].flag()) {
    // The engine's last act has its boss on the map.
    offer(run.act == kLastAct ? Choice(Kind::Map, kMiddleColumn) : Kind::Boss, choose(0));
    return std::nullopt;
  }
  for (int place = 0; place < std::min(screen["next_nodes"].size(), kMapColumns); ++place) {
    offer({Kind::Map, screen["next_nodes"].at(place)["x"].within(0, kMapColumns - 1)},
          choose(place));
  }
  return std::nullopt;
}

Floor::Step Floor::on_event(const Json& state, Run& run) {
  const Json& options = state["screen_state"]["options"];
  event_ = event_with_id(state["screen_state"]["event_id"].text());
  // The game tells its stories on pages that have one button, and the engine has no such pages.
  if (options.size() < 2) return choose(0);
  if (event_ == EventId::MatchAndKeep) {
    const bool one_is_up = options.size() % 2 == 1;
    const int second = std::exchange(second_card_, -1);
    if (one_is_up) return choose(std::clamp(second, 0, options.size() - 1));
    board_places_ = read_board(state, event_choices_, run);
    for (std::size_t first = 0; first < board_places_.size(); ++first) {
      for (std::size_t next = first + 1; next < board_places_.size(); ++next) {
        offer({Kind::Match, board_places_[first], board_places_[next]},
              choose(static_cast<int>(first)));
      }
    }
    return std::nullopt;
  }
  const std::vector<int> places = read_event(state, event_choices_, run);
  const std::vector<int> listed = listed_places(options, state["choice_list"]);
  for (std::size_t at = 0; at < places.size(); ++at) {
    if (listed[at] >= 0) offer({Kind::Event, places[at]}, choose(listed[at]));
  }
  return std::nullopt;
}

// The game shows an offer of cards only once it is opened. So the other rewards are settled first,
// and leaving them opens the next offer.
Floor::Step Floor::on_rewards(const Json& message, Run& run, Notes& notes) {
  const Json& listed = message["game_state"]["screen_state"]["rewards"];
  Rewards& rewards = run.rewards;
  run.screen = Screen::Rewards;
  std::vector<std::pair<RelicId, int>> relics;
  std::vector<int> purses;
  int stolen = 0;
  RelicId linked = RelicId::None;
  // In a shop `proceed` would leave the shop as well.
  std::string leave = run.room == Room::Shop ? left_button(message) : "";
  if (leave.empty()) leave = or_wait(right_button(message));
  for (int place = 0, card_rewards = 0; place < listed.size() && offers(message, "choose");
       ++place) {
    const Json& reward = listed.at(place);
    const std::string& type = reward["reward_type"].text();
    if (type.ends_with("GOLD") && std::ssize(purses) < rewards.gold.kCapacity) {
      // The game lists stolen gold first, and the engine last.
      purses.insert(type == "GOLD" ? purses.end() - stolen : purses.end(), place);
      stolen += type != "GOLD";
    } else if (type == "POTION" && !rewards.potions.full()) {
      const PotionId potion = read_potion(reward["potion"], notes);
      if (potion == PotionId::None) continue;
      offer({Kind::TakePotion, rewards.potions.size()}, choose(place));
      rewards.potions.push(potion);
    } else if (type == "RELIC" && std::ssize(relics) < rewards.relics.kCapacity) {
      relics.emplace_back(read_relic(reward["relic"], notes), place);
    } else if (type.ends_with("_KEY") && rewards.key == Key::None) {
      rewards.key = type == "SAPPHIRE_KEY" ? Key::Sapphire : Key::Emerald;
      linked = relic_with_id(reward["link"]["id"].text());
      offer(Kind::Key, choose(place));
    } else if (type == "CARD" && card_rewards++ == cards_skipped_) {
      leave = choose(place);
    }
  }
  for (const int place : purses) {
    offer({Kind::Gold, rewards.gold.size()}, choose(place));
    rewards.gold.push(listed.at(place)["gold"].within(0, kLargest));
  }
  // The engine's sapphire key stands against the last relic.
  // Clang 14 cannot compile the ranges version against libstdc++.
  std::stable_partition(relics.begin(), relics.end(),
                        [&](const auto& relic) { return relic.first != linked; });
  for (const auto& [relic, place] : relics) {
    offer({Kind::Relic, rewards.relics.size()}, choose(place));
    rewards.relics.push(relic);
  }
  if (offers_.empty()) return leave;
  offer(Kind::Leave, leave);
  return std::nullopt;
}

Floor::Step Floor::on_card_reward(const Json& message, Run& run, Notes& notes) {
  const Json& screen = message["game_state"]["screen_state"];
  CardOffer cards{};
  for (const Json& card : screen["cards"]) {
    if (cards.full()) break;
    offer({Kind::Card, 0, cards.size()}, choose(cards.size()));
    cards.push(read_card(card, notes));
  }
  run.screen = Screen::Rewards;
  run.rewards.cards.push(cards);
  if (screen["bowl_available"].flag()) offer(Kind::Bowl, choose(screen["cards"].size()));
  offer(Kind::Leave, left_button(message));
  return std::nullopt;
}

// The boss's chest closes again when its relics are skipped.
Floor::Step Floor::on_chest(const Json& message, Run& run) {
  const std::string& type = message["game_state"]["screen_state"]["chest_type"].text();
  if (run.room == Room::BossChest) return declined_ ? or_wait(right_button(message)) : choose(0);
  run.screen = Screen::Chest;
  run.chest.size = type == "SmallChest"    ? ChestSize::Small
                   : type == "MediumChest" ? ChestSize::Medium
                                           : ChestSize::Large;
  offer(Kind::Open, choose(0));
  offer(Kind::Leave, right_button(message));
  return std::nullopt;
}

Floor::Step Floor::on_boss_relics(const Json& message, Run& run, Notes& notes) {
  run.screen = Screen::BossRelic;
  for (const Json& relic : message["game_state"]["screen_state"]["relics"]) {
    if (run.boss_relics.full()) break;
    offer({Kind::Relic, run.boss_relics.size()}, choose(run.boss_relics.size()));
    run.boss_relics.push(read_relic(relic, notes));
  }
  offer(Kind::Leave, left_button(message));
  return std::nullopt;
}

Floor::Step Floor::on_campfire(const Json& message, Run& run) {
  constexpr std::pair<std::string_view, Kind> kOptions[] = {
      {"rest", Kind::Rest}, {"smith", Kind::Smith}, {"recall", Kind::Recall},
      {"lift", Kind::Lift}, {"toke", Kind::Toke},   {"dig", Kind::Dig}};
  const Json& options = message["game_state"]["choice_list"];
  run.screen = Screen::Rest;
  run.setup.keys_unlocked = options.lists("recall") || run.has(Key::Ruby);
  for (const auto& [name, kind] : kOptions) {
    if (options.lists(name)) offer(kind, choose(options.find(name)));
  }
  return std::nullopt;
}

// `choice_list` holds only what can be paid for: the removal, then cards, relics and potions.
Floor::Step Floor::on_shop(const Json& message, Run& run, Notes& notes) {
  const Json& screen = message["game_state"]["screen_state"];
  Shop& shop = run.shop;
  run.screen = Screen::Shop;
  int place = 0;
  const auto affordable = [&](int price) {
    return price <= run.hero.gold && offers(message, "choose");
  };
  if (screen["purge_available"].flag()) {
    removal_price_ = shop.remove_price = screen["purge_cost"].within(0, kLargest + 1);
    if (affordable(shop.remove_price)) offer(Kind::BuyRemove, choose(place++));
  }
  const auto stock = [&](std::string_view shelf, Kind kind, auto& wares, auto read_item) {
    for (const Json& ware : screen[shelf]) {
      const int price = ware["price"].within(0, kLargest + 1);
      if (affordable(price) && !wares.full()) offer({kind, wares.size()}, choose(place));
      if (!wares.full()) wares.push({read_item(ware, notes), price});
      place += affordable(price);
    }
  };
  stock("cards", Kind::BuyCard, shop.cards, read_card);
  stock("relics", Kind::BuyRelic, shop.relics, read_relic);
  stock("potions", Kind::BuyPotion, shop.potions, read_potion);
  offer(Kind::Leave, left_button(message));
  return std::nullopt;
}

GridKind Floor::grid_kind(const Json& screen, const Run& run, bool from_deck) const {
  using enum RelicId;
  if (screen["for_upgrade"].flag()) return GridKind::Upgrade;
  if (screen["for_transform"].flag()) return GridKind::Transform;
  if (event_ == EventId::BonfireSpirits) return GridKind::Bonfire;
  if (screen["for_purge"].flag()) return GridKind::Remove;
  if (!from_deck) return GridKind::Obtain;
  if (promised_grid_) return *promised_grid_;
  const Relics& relics = run.hero.relics;
  const RelicId newest = relics.size() == 0 ? None : relics[relics.size() - 1];
  const bool single = screen["num_cards"].within(1, 2) == 1;
  if (run.room == Room::BossChest || newest == Astrolabe) return GridKind::TransformUpgrade;
  if (!single) return GridKind::Transform;
  if (event_ == EventId::NoteForYourself) return GridKind::Remove;
  const bool bottle =
      newest == BottledFlame || newest == BottledLightning || newest == BottledTornado;
  const bool whole_deck = screen["cards"].size() == run.hero.deck.size();
  return bottle && !whole_deck ? GridKind::Bottle
         : whole_deck          ? GridKind::Duplicate
                               : GridKind::Remove;
}

// Picked cards stay listed, and choosing one again would put it back.
Floor::Step Floor::on_grid(const Json& message, Run& run, Notes& notes) {
  const Json& state = message["game_state"];
  const Json& screen = state["screen_state"];
  Grid& grid = run.grid;
  run.screen = Screen::Grid;
  grid.remaining =
      screen["num_cards"].within(1, grid.picked.kCapacity) - screen["selected_cards"].size();
  if (grid.remaining <= 0 || screen["confirm_up"].flag()) return or_wait(right_button(message));

  std::vector<bool> used(state["deck"].items().size());
  for (const Json& card : screen["selected_cards"]) {
    const int index = deck_index(card, state["deck"], used);
    if (index >= 0) grid.picked.push(static_cast<std::uint8_t>(index));
  }
  std::map<int, int> places;  // by deck index, which is the engine's order
  for (int place = 0; place < screen["cards"].size(); ++place) {
    const int index = deck_index(screen["cards"].at(place), state["deck"], used);
    if (index >= 0) places[index] = place;
  }
  grid.kind = grid_kind(screen, run, !places.empty());
  if (grid.kind == GridKind::Obtain) {
    for (const Json& card : screen["cards"]) {
      if (grid.new_cards.full()) break;
      offer({Kind::Pick, grid.size()}, choose(grid.size()));
      grid.new_cards.push(read_card(card, notes));
    }
  }
  for (const auto& [index, place] : places) {
    offer({Kind::Pick, grid.size()}, choose(place), state["deck"].at(index)["uuid"].text());
    grid.deck_indexes.push(static_cast<std::uint8_t>(index));
  }
  if (run.room == Room::Shop && grid.kind == GridKind::Remove) {
    run.hero.gold = std::max(0, run.hero.gold - removal_price_);
  }
  return std::nullopt;
}

std::string Floor::command_for(Choice choice, const Run& run, RunMemory& memory) {
  const auto taken = std::ranges::find(offers_, choice, &Offer::choice);
  if (taken == offers_.end()) throw Unreadable("the game does not offer the choice that was made");
  switch (choice.kind) {
    case Kind::Map:
      memory.floor = run.floor + 1;
      memory.x = choice.index;
      memory.y = run.y + 1;
      break;
    case Kind::Event:
      promised_grid_ = grid_of(event_page(run)[choice.index].perk);
      ++event_choices_;
      break;
    case Kind::Match:
      second_card_ = static_cast<int>(std::ranges::find(board_places_, choice.second) -
                                      board_places_.begin()) -
                     1;
      ++event_choices_;
      break;
    case Kind::Key: memory.keys |= static_cast<std::uint8_t>(run.rewards.key); break;
    case Kind::Recall: memory.keys |= static_cast<std::uint8_t>(Key::Ruby); break;
    case Kind::Pick:
      if (run.grid.kind == GridKind::Bottle) memory.bottled.insert(taken->uuid);
      break;
    case Kind::BuyRemove: ++memory.cards_removed_in_shops; break;
    case Kind::Leave:
      skipping_ = screen_ == "CARD_REWARD";
      declined_ |= screen_ == "SHOP_SCREEN" || screen_ == "BOSS_REWARD";
      break;
    default: break;
  }
  settling_ = choice.kind == Kind::Event || choice.kind == Kind::BuyCard ||
              choice.kind == Kind::BuyRelic ||
              (choice.kind == Kind::Pick && run.grid.remaining == 1);
  return taken->command;
}

}  // namespace slay::live
