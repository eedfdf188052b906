#pragma once

#include <cstdint>

#include "tank/duel/duelist.h"

// `expert` surfs waves and aims by nearest neighbours, as RoboWiki's strongest duellists do.
namespace tank {

// How a script weighs its moves and aims. The defaults are `expert`'s.
struct Style {
  // Of the dangers and the chances to hit: the blend's weight, and each model's own.
  float blend_danger = 1, blend_chance = 1;
  ByModel danger{}, chance{};
  float next_wave = 0.6f;
  float wall = 0.005f, off_centre = 0.01f;
  // It keeps its distance, the more so the nearer it is than this.
  float distance = 700, distancing = 0.08f;
  float cover = 2, next_cover = 0.7f;
  // Where its hits pay for its shots, and where they do not.
  float power = 2, frugal_power = 0.25f;
  // With less energy than this it fires less.
  float thrift = 50;
  float move_noise = 0.01f;
  // A gun that always fires at its best guess can be dodged. So it draws its aim, the more widely
  // the further its hits fall short of `content` times those of luck.
  float aim_noise = 0.01f, most_aim_noise = 0.6f, content = 1.3f;

  // One of many habits, from a simple bot's to nearly `expert`'s.
  static Style drawn(std::uint64_t seed);
};

// For a seat's script, from its game's.
inline std::uint64_t script_seed(std::uint64_t seed, int seat) {
  return core::Random(core::Random(~seed).next() + seat).next();
}

// For the decision that is due. The same `seed` may be given all battle long.
Duelist::Space::Action choose_in_style(const Duelist& duelist, const Style& style,
                                       std::uint64_t seed);

// `expert` as a bot of its own, with room for a round's history or a battle's.
template <class Memory>
class Expert {
 public:
  void begin_battle(std::uint64_t seed) {
    seed_ = seed;
    duelist_.begin_battle(Duelist::kTurnsPerStep);
  }
  void begin_round(const Setup& setup) { duelist_.begin_round(setup); }

  // Call it for every tick.
  Intent answer(const Tick& tick) {
    duelist_.see(tick, pages_);
    while (duelist_.due() != Duelist::Decision::None) {
      duelist_.order(choose_in_style(duelist_, {}, seed_));
    }
    return duelist_.intent();
  }

 private:
  std::uint64_t seed_ = 0;
  Duelist duelist_;
  Memory pages_;
};

}  // namespace tank
