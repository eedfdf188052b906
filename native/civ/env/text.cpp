#include "civ/env/text.h"

#include <sstream>

#include "civ/rules/maps.h"

namespace civ {
namespace {

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

std::string listed(const std::vector<std::string>& names, const char* separator = ", ") {
  std::string all = names.empty() ? "none" : "";
  for (const std::string& name : names) all.append(all.empty() ? "" : separator).append(name);
  return all;
}

template <class M>
std::string place(Tile tile) {
  return text(tile / M::kSide, ',', tile % M::kSide);
}

template <class M>
std::string unit_text(const Unit& unit) {
  return text(info(unit.kind).name, " at ", place<M>(unit.tile), " (", +unit.hp, " HP)");
}

template <class M>
std::string city_text(const Realm<M>& realm, const City& city) {
  std::vector<std::string> facts{text("size ", +city.size), text(+city.hp, " HP")};
  for (const int building : core::Bits(city.buildings)) facts.emplace_back(kItems[building].name);
  if (city.making != Item::None) {
    const ItemInfo& item = info(city.making);
    facts.push_back(text("making ", item.name, ' ', city.stock, '/', item.cost));
  }
  return text(city.tile == realm.capital ? "capital" : "city", " at ", place<M>(city.tile), " (",
              listed(facts), ')');
}

// Three characters: the terrain or a city's mark, then a unit, then the seat that owns either.
template <class M>
std::string tile_text(const World<M>& world, int seat, Tile tile) {
  const Realm<M>& realm = world.realms[seat];
  if (is_open_sea<M>(tile)) return "   ";
  std::string cell{realm.explored.has(tile) ? info(world.terrain[tile]).glyph : '?', ' ', ' '};
  const Sighting* seen = std::ranges::find(realm.sightings, tile, &Sighting::tile);
  if (realm.centres.has(tile) || seen != realm.sightings.end()) {
    const int owner = realm.centres.has(tile) ? seat : seen->owner;
    cell[0] = tile == world.realms[owner].capital ? '@' : '#';
    cell[2] = static_cast<char>('0' + owner);
  }
  if ((realm.occupied | units_seen(world, seat, world.rivals(seat))).has(tile)) {
    const int owner = world.owner_of(tile);
    cell[1] = info(world.realms[owner].unit_at(tile).kind).glyph;
    cell[2] = static_cast<char>('0' + owner);
  }
  return cell;
}

template <class M>
std::string map_text(const World<M>& world, int seat) {
  const auto padded = [](int number) { return text(number, number < 10 ? "   " : "  "); };
  std::string lines = "    ";
  for (int column = 0; column < M::kSide; ++column) lines += padded(column);
  for (int row = 0; row < M::kSide; ++row) {
    lines.erase(lines.find_last_not_of(' ') + 1);
    lines += text('\n', std::string(2 * row, ' '), padded(row));
    for (int column = 0; column < M::kSide; ++column) {
      lines += tile_text(world, seat, M::Hex::at(row, column)) + ' ';
    }
  }
  return lines.erase(lines.find_last_not_of(' ') + 1);
}

template <class M>
std::string realm_text(const World<M>& world, int seat) {
  const Realm<M>& realm = world.realms[seat];
  const std::vector<std::string> orders = order_names();
  std::vector<std::string> techs;
  for (const int tech : core::Bits(realm.techs)) techs.emplace_back(kTechs[tech].name);
  std::string lines = text("Score ", score(realm), ", might ", might(realm), ", edict ",
                           kEdicts[index(realm.edict)], "\nTechs: ", listed(techs));
  if (realm.studying != Tech::None) {
    const TechInfo& tech = info(realm.studying);
    lines += text(". Studying ", tech.name, ' ', realm.science, '/', tech.cost);
  }
  for (const City& city : realm.cities) lines += "\n  " + city_text(realm, city);
  for (const Unit& unit : realm.units) {
    lines += "\n  " + unit_text<M>(unit);
    if (!unit.waiting) lines += text(": ", orders[index(unit.order)], ' ', place<M>(unit.target));
  }
  return lines;
}

template <class M>
std::string rival_text(const World<M>& world, int seat, int rival) {
  const Realm<M>& other = world.realms[rival];
  const auto [points, cities, army, techs] = other.census;
  std::string lines =
      text("Seat ", rival, world.at_war(seat, rival) ? ", at war" : ", at peace",
           ". Census: score ", points, ", cities ", cities, ", might ", army, ", techs ", techs);
  for (const Sighting& city : world.realms[seat].sightings) {
    if (city.owner != rival) continue;
    lines +=
        text("\n  ", city.tile == other.capital ? "capital" : "city", " at ", place<M>(city.tile),
             " (size ", +city.size, ", ", +city.hp, " HP", city.walls ? ", walls)" : ")");
  }
  for (const Tile tile : units_seen(world, seat, bit(rival))) {
    lines += "\n  " + unit_text<M>(other.unit_at(tile));
  }
  return lines;
}

}  // namespace

std::vector<std::string> order_names() {
  std::vector<std::string> names{"move", "attack", "fortify", "settle"};
  for (const ItemInfo& item : kItems) names.push_back(text("build ", item.name));
  for (const TechInfo& tech : kTechs) names.push_back(text("research ", tech.name));
  for (const std::string_view edict : kEdicts) names.push_back(text("proclaim ", edict));
  names.emplace_back("peace");
  names.emplace_back("war");
  return names;
}

template <class M>
std::vector<std::string> describe_pieces(const World<M>& world) {
  std::vector<std::string> pieces;
  if (world.over()) return pieces;
  const Realm<M>& realm = world.mover();
  for (const Tile tile : world.offer.pieces) {
    switch (world.offer.stage) {
      case Stage::Edict:
      case Stage::Research: pieces.emplace_back("the realm"); break;
      case Stage::Diplomacy: pieces.push_back(text("seat ", seat_at(world, tile))); break;
      case Stage::Cities: pieces.push_back(city_text(realm, realm.city_at(tile))); break;
      case Stage::Settlers:
      case Stage::Soldiers: pieces.push_back(unit_text<M>(realm.unit_at(tile))); break;
    }
  }
  return pieces;
}

template <class M>
std::string describe(const World<M>& world, int seat) {
  std::string lines = text("Turn ", world.turn, " of ", world.last_turn, ", as seat ", seat,
                           " sees it\n", map_text(world, seat), '\n', realm_text(world, seat));
  for (const int rival : core::Bits(world.rivals(seat))) {
    lines += '\n' + rival_text(world, seat, rival);
  }
  if (world.over()) {
    const char* way = world.rivals(world.winner) == 0 ? "by conquest." : "on score.";
    return text(lines, "\nSeat ", world.winner, " has won ", way);
  }
  if (world.seat != seat) return text(lines, "\nSeat ", world.seat, " is to move.");
  return text(lines, "\nTo decide, ", kStages[index(world.offer.stage)], ": ",
              listed(describe_pieces(world), "; "));
}

template std::string describe(const World<DuelMap>&, int);
template std::string describe(const World<FivePlayerMap>&, int);
template std::vector<std::string> describe_pieces(const World<DuelMap>&);
template std::vector<std::string> describe_pieces(const World<FivePlayerMap>&);

}  // namespace civ
