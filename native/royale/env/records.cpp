#include "royale/env/records.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <vector>

namespace royale {
namespace {

constexpr float kTowerRow = 6.5f;

float over(float value, float level) { return std::max(value - level, 0.0f); }

// Each `put` writes a part of a record, and returns where the next goes.
template <const auto& Table>
std::uint8_t* put(std::uint8_t* out, const Figures<Table>& figures) {
  for (std::size_t at = 0; at < Table.size(); ++at) {
    const float share = figures.values[at] * (1 / Table[at].typical);
    const float step = share > 0 ? kFigureStep * std::sqrt(share) + 0.5f : 0;
    out[at] = static_cast<std::uint8_t>(std::min(step, float{kFullByte}));
  }
  return out + Table.size();
}

std::uint8_t* put(std::uint8_t* out, Fighting does) {
  Profile scaled = *does.profile;
  for (std::size_t at = 0; at < kFigures.size(); ++at) {
    if (kFigures[at].grows_with_level) scaled.values[at] *= does.strength;
  }
  return put(out, scaled);
}

std::uint8_t* put(std::uint8_t* out, std::initializer_list<int> labels) {
  for (const int label : labels)
    *out++ = static_cast<std::uint8_t>(std::clamp(label, 0, kFullByte));
  return out;
}

float total_worth(const std::vector<Body>& bodies) {
  float total = 0;
  for (const Body& body : bodies) total += body.worth;
  return total;
}

float health(const Body& body) {
  return static_cast<float>(body.unit->hitpoints) /
         static_cast<float>(std::max(body.unit->full_hitpoints, 1));
}

bool is_king(const Body& tower) { return tower.unit->kind == Unit::Kind::KingTower; }

class Writer {
 public:
  Writer(const Sight& sight, const Memory& memory, std::uint8_t* features)
      : sight_(sight),
        memory_(memory),
        own_(sight.position.player(sight.seat)),
        features_(features),
        next_play_(features + kFirstPlay),
        enemy_records_(sight.enemies.size()) {}

  void write(const Legality& legality) {
    write_battle();
    std::uint8_t* out = features_ + kFirstLane;
    for (int lane = 0; lane < kLanes; ++lane) {
      out = put(out, lane_figures(lane, sight_.friends, sight_.own_towers, false));
      out = put(out, lane_figures(lane, sight_.enemies, sight_.enemy_towers, true));
    }
    write_units();
    write_hand(legality.of(sight_.seat));
    write_abilities(legality.buttons(sight_.seat));
    write_other_cards();
  }

 private:
  void write_battle() {
    const Position& position = sight_.position;
    const Player& enemy = position.player(1 - sight_.seat);
    const float counted = memory_.elixir[1 - sight_.seat];
    const auto king = [](const std::vector<Body>& towers) {
      const auto found = std::ranges::find_if(towers, is_king);
      return found == towers.end() ? 0 : health(*found);
    };
    const auto weakest = [](const std::vector<Body>& towers) {
      return towers.empty() ? 0 : health(*std::ranges::min_element(towers, {}, &Body::hitpoints));
    };
    Figures<kBattleFigures> out;
    out["elixir"] = own_.elixir;
    out["elixir_over_5"] = over(own_.elixir, 5);
    out["elixir_over_9"] = over(own_.elixir, 9);
    out["enemy_elixir"] = counted;
    out["enemy_elixir_over_5"] = over(counted, 5);
    out["seconds_left"] = position.seconds(position.last_tick - position.tick);
    out["last_seconds"] = over(30, out["seconds_left"]);
    out["overtime"] = position.overtime;
    out["extra_elixir_rate"] = static_cast<float>(position.elixir_rate) - 1;
    out["crowns_ahead"] = static_cast<float>(own_.crowns - enemy.crowns);
    out["crowns_behind"] = -out["crowns_ahead"];
    out["king"] = king(sight_.own_towers);
    out["enemy_king"] = king(sight_.enemy_towers);
    out["king_awake"] = own_.king_awake;
    out["enemy_king_awake"] = enemy.king_awake;
    out["weakest_tower"] = weakest(sight_.own_towers);
    out["enemy_weakest_tower"] = weakest(sight_.enemy_towers);
    out["worth"] = total_worth(sight_.friends);
    out["enemy_worth"] = total_worth(sight_.enemies);
    put(features_ + kNumberCount, out);
  }

  static Figures<kLaneFigures> lane_figures(int lane, const std::vector<Body>& bodies,
                                            const std::vector<Body>& towers, bool is_enemy) {
    Figures<kLaneFigures> out;
    for (const Body& tower : towers) {
      if (!is_king(tower) && lane_of(tower.spot) == lane) out["tower"] = health(tower);
    }
    out["tower_lost"] = 1 - out["tower"];
    for (const Body& body : bodies) {
      if (lane_of(body.spot) != lane) continue;
      const bool is_home = (body.spot.y > kRiver) == is_enemy;
      (is_home ? out["worth_at_home"] : out["worth_abroad"]) += body.worth;
      if (body.unit->airborne) out["worth_in_air"] += body.worth;
      out["hitpoints"] += body.hitpoints;
      out["damage_per_second"] += body.does["damage_per_second"];
      if (body.attacks_tower) out["tower_damage_per_second"] += body.does["damage_per_second"];
    }
    return out;
  }

  void write_unit(int record, Fighting does, Figures<kUnitFigures> figures, Spot spot, int owner,
                  int card, int hitpoints) {
    const bool is_enemy = owner != sight_.seat;
    figures["way_gone"] = is_enemy ? kRows - spot.y : spot.y;
    figures["way_to_go"] = kRows - kTowerRow - figures["way_gone"];
    figures["from_middle"] = std::abs(spot.x - kMiddle);
    figures["enemy"] = is_enemy;
    const int tile = tile_at(spot);
    put(put(put(features_ + kFirstUnit + record * kUnitSize, does), figures),
        {1 + 4 * lane_of(spot) + 2 * is_enemy + (spot.y > kRiver), card + 1, tile / kColumns,
         tile % kColumns, hitpoints > 0 ? (hitpoints - 1) / kHitpointStep + 1 : 0});
  }

  void write_units() {
    constexpr int kMostSpells = 6;
    int record = 0;
    std::vector<std::pair<int, int>> listed;
    for (const Spell& spell : sight_.position.spells) {
      // A volley of arrows is many spells, and so is a troop's lasting effect.
      const std::pair cast(spell.seat, spell.card);
      if (spell.card == kNoCard || record == kMostSpells || std::ranges::count(listed, cast)) {
        continue;
      }
      const Fighting does = sight_.card(spell.seat, spell.card);
      if (!does.has("spell")) continue;
      listed.push_back(cast);
      write_unit(record++, does, {}, sight_.spot_of(spell.place_for(sight_.seat)), spell.seat,
                 spell.card, 0);
    }
    std::vector<const Body*> bodies;
    for (const auto* side : {&sight_.enemies, &sight_.friends}) {
      for (const Body& body : *side) bodies.push_back(&body);
    }
    if (std::ssize(bodies) > kUnitRecords - record) {
      std::ranges::stable_sort(bodies, std::greater{}, &Body::worth);
      bodies.resize(static_cast<std::size_t>(kUnitRecords - record));
    }
    for (const Body* body : bodies) {
      const Unit& unit = *body->unit;
      Figures<kUnitFigures> out;
      out["hitpoints_left"] = body->hitpoints;
      out["worth"] = body->worth;
      out["attacking"] = unit.attacking;
      out["attacks_tower"] = body->attacks_tower;
      out["held"] = unit.held;
      out["evolved"] = unit.form == Form::Evolution;
      out["hero"] = unit.form == Form::Hero;
      out["ability_active"] = unit.uses_ability;
      write_unit(record++, body->does, out, body->spot, unit.seat, unit.card, unit.hitpoints);
      if (unit.seat != sight_.seat) enemy_records_[body - sight_.enemies.data()] = record;
    }
  }

  void write_card(int record, int owner, int id, int cost, Figures<kCardFigures> out,
                  int plays = 0) {
    const Fighting does = sight_.card(owner, id);
    const float elixir = owner == sight_.seat ? own_.elixir : memory_.elixir[owner];
    out["cost"] = static_cast<float>(cost);
    out["elixir_short"] = out["cost"] - elixir;
    out["elixir_after"] = elixir - out["cost"];
    out["all_hitpoints"] = does["count"] * does["hitpoints"] + does["escort_hitpoints"];
    out["all_damage_per_second"] = does["count"] * does["damage_per_second"];
    if (owner == sight_.seat) {
      out["evolved"] = own_.evolving.contains(id);
      out["hero"] = sight_.position.loadouts[owner].entry(id).form == Form::Hero;
    }
    put(put(put(features_ + kFirstCard + record * kCardSize, does), out), {id + 1, plays});
  }

  void write_play(int source, Fighting does, int tile, const Body* own = nullptr) {
    const Prospect prospect = prospect_of(sight_, does, own ? own->spot : spot_of(tile), own);
    next_play_ = put(put(next_play_, static_cast<const Figures<kProspects>&>(prospect)),
                     {source + 1, tile / kColumns, tile % kColumns,
                      prospect.enemy < 0 ? 0 : enemy_records_[prospect.enemy]});
  }

  // A Mirror shows as the card that it would copy.
  void write_hand(const HandTiles& legal) {
    for (int slot = 0; slot < kHandSize; ++slot) {
      const int id = own_.played_by(slot, sight_.catalogue);
      if (id == kNoCard) continue;
      const Fighting does = sight_.card(sight_.seat, id);
      const Places places = legal[slot].any() ? shortlist(sight_, does, legal[slot]) : Places();
      for (const int tile : places) write_play(slot, does, tile);
      Figures<kCardFigures> out;
      out["at_hand"] = 1;
      write_card(slot, sight_.seat, id, own_.costs[slot], out, places.size());
    }
  }

  void write_abilities(const Buttons& legal) {
    for (int button = 0; button < own_.abilities.size(); ++button) {
      const auto [ready, cost, id] = own_.abilities[button];
      if (!ready || id == kNoCard) continue;
      const Body* user = nullptr;
      for (const Body& own : sight_.friends) {
        if (own.unit->card == id && (!user || own.hitpoints > user->hitpoints)) user = &own;
      }
      const bool is_listed = legal[button] && user;
      if (is_listed) write_play(kHandSize + button, user->does, tile_at(user->spot), user);
      Figures<kCardFigures> out;
      out["ability"] = 1;
      write_card(kHandSize + button, sight_.seat, id, cost, out, is_listed);
    }
  }

  void write_other_cards() {
    const auto write = [&](int record, int owner, int id, bool at_hand) {
      Figures<kCardFigures> out;
      out["at_hand"] = at_hand;
      write_card(record, owner, id, sight_.catalogue.card(id).elixir, out);
    };
    // Sorted, so that it cannot give away the order of the cards to come.
    Deck deck = own_.deck;
    std::ranges::sort(deck, {}, [&](int id) { return std::pair(id != own_.next_card, id); });
    int record = kSources;
    for (const int id : deck) {
      if (record == kFirstEnemyCard || std::ranges::count(own_.hand, id) > 0) continue;
      write(record++, sight_.seat, id, id == own_.next_card);
    }
    const int enemy = 1 - sight_.seat;
    for (int back = 0; back < kDeckSize; ++back) {
      const int id = memory_.plays[enemy][back];
      if (id != kNoCard) write(kFirstEnemyCard + back, enemy, id, back >= kDeckSize - kHandSize);
    }
  }

  const Sight& sight_;
  const Memory& memory_;
  const Player& own_;
  std::uint8_t* const features_;
  std::uint8_t* next_play_;
  // By `Sight::enemies`: its record plus one, or 0 if it was left out.
  std::vector<int> enemy_records_;
};

}  // namespace

void write_records(const Position& position, const Memory& memory, const Legality& legality,
                   const Catalogue& catalogue, int seat, std::uint8_t* features) {
  write_numbers(position, memory, seat, features);
  const Sight sight(position, catalogue, seat);
  Writer(sight, memory, features).write(legality);
}

}  // namespace royale
