#pragma once

#include <array>
#include <cstddef>
#include <string_view>

// What a card or a kind of unit does, as numbers. envs/royale/profiles.py reads them from the
// engine's table. Lengths are in tiles, times in seconds, and a yes is 1.
namespace royale {

struct Figure {
  const char* name;
  // An observation shows the figure as a share of this.
  float typical = 1;
  bool grows_with_level = false;
};

inline constexpr std::array kFigures{
    // Of each unit.
    Figure{"hitpoints", 1000, true},
    Figure{"shield", 250, true},
    Figure{"count", 4},
    Figure{"damage_per_second", 200, true},
    Figure{"hit", 250, true},
    Figure{"range", 4},
    Figure{"least_range", 3},
    Figure{"sight", 6},
    Figure{"speed", 1.5f},
    Figure{"splash", 1.5f},
    Figure{"flies"},
    Figure{"hits_air"},
    Figure{"seeks_buildings"},
    Figure{"building"},
    Figure{"lifetime", 30},
    Figure{"ramped_damage_per_second", 800, true},
    Figure{"charge_damage", 500, true},
    Figure{"kamikaze"},
    Figure{"jumps"},
    Figure{"hides"},
    Figure{"stun"},
    Figure{"slow", 0.3f},
    Figure{"pushback"},
    Figure{"spawned_hitpoints_per_second", 60, true},
    Figure{"death_damage", 300, true},
    Figure{"death_hitpoints", 1000, true},
    Figure{"escort_hitpoints", 500, true},
    Figure{"makes_elixir"},
    // Of what lands where the card is played.
    Figure{"spell"},
    Figure{"anywhere"},
    Figure{"blast_radius", 3},
    Figure{"blast_damage", 400, true},
    Figure{"blast_tower_damage", 150, true},
    Figure{"blast_hits_air"},
    Figure{"roll", 8},
    Figure{"flight_speed", 12},
    Figure{"duration", 4},
    Figure{"helps"},
    Figure{"pulls"},
};

// The place of a name in a table of `Figure`s, checked as it compiles.
template <const auto& Table>
struct Named {
  consteval Named(const char* name) {
    while (std::string_view(Table[index].name) != name) ++index;
  }
  std::size_t index = 0;
};

template <const auto& Table>
struct Figures {
  std::array<float, Table.size()> values{};

  float operator[](Named<Table> figure) const { return values[figure.index]; }
  float& operator[](Named<Table> figure) { return values[figure.index]; }
  bool has(Named<Table> figure) const { return values[figure.index] > 0; }
};

// At the engine's usual level. None is negative.
using Profile = Figures<kFigures>;

}  // namespace royale
