#include "tank/env/battle.h"

#include <cstring>
#include <stdexcept>

#include "tank/bindings/bindings.h"
#include "tank/bindings/game.h"

namespace tank {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

static_assert(core::Game<Battle> && core::HasEpisodes<Battle>);
constexpr int kMostRounds = 1000;

// A learning enemy would foresee the policy's likeliest move, so the search starts from a drawn
// one.
class BattleProblem : public core::search::RolloutProblem<Battle> {
 public:
  using RolloutProblem::RolloutProblem;

  void list_moves(State& state, const core::search::Leaf& leaf, const float* scores,
                  const core::search::Shortlist& wanted, core::search::Moves& moves) {
    std::array<float, Battle::Space::kMaskBits> drawn;
    if (leaf.is_root && scores && wanted.noise == 0) {
      for (int bit = 0; bit < Battle::Space::kMaskBits; ++bit) {
        drawn[bit] = scores[bit] + shared_noise(state, leaf.seat, bit);
      }
      scores = drawn.data();
    }
    RolloutProblem::list_moves(state, leaf, scores, wanted, moves);
  }
};

BattleOptions make_options(const Options& options, int rounds) {
  if (rounds < 1 || rounds > kMostRounds) {
    throw std::invalid_argument("A battle must have from 1 to 1000 rounds.");
  }
  return {options, rounds};
}

// Writes the observations and masks of tank/Duel-v0, for both seats of the slots that are playing.
void show_to_guests(core::BoundBatch<Battle>& bound, const core::BoundBatch<Battle>::Where& where,
                    const core::Array<float>& features, const core::Array<std::uint8_t>& masks) {
  bound.fill(where, features, kDuelBots * kFeatureCount, [](const auto& state, float* row) {
    for (const int seat : {0, 1}) observe(Battle::tracker(state, seat), row + seat * kFeatureCount);
  });
  bound.fill(where, masks, kDuelBots * Space::kMaskBytes, [](const auto& state, std::uint8_t* row) {
    for (const int seat : {0, 1}) {
      Space::Mask mask;
      allow_legal(Battle::tracker(state, seat).self(), mask);
      std::memcpy(row + seat * Space::kMaskBytes, mask.bytes(), Space::kMaskBytes);
    }
  });
}

}  // namespace

void bind_battle(nb::module_ module) {
  nb::class_<BattleOptions>(module, "BattleOptions")
      .def(nb::new_(&make_options), "options"_a, "rounds"_a);
  auto bound = bind_game<Battle, BattleProblem>(module, "BattleBatch");
  bound.def("show_to_guests", show_to_guests, "where"_a.none(), "features"_a.noconvert(),
            "masks"_a.noconvert());

  std::vector<std::string> moves;
  std::vector<double> factors;
  for (int move = 0; move < kMoves; ++move) moves.push_back(move_name(move));
  for (int aim = 0; aim < kAims; ++aim)
    factors.push_back(std::round(100 * aim_factor(aim)) / 100.0);
  module.attr("duel_moves") = moves;
  module.attr("duel_factors") = factors;
  module.attr("duel_powers") = Duelist::kPowers;
  module.attr("duel_decisions") = Duelist::kDecisionNames;
  module.attr("duel_features") = view_names();
  module.attr("move_features") = option_names(Duelist::Decision::Move);
  module.attr("aim_features") = option_names(Duelist::Decision::Shot);
  module.attr("duel_turns_per_step") = Duelist::kTurnsPerStep;
  module.attr("most_rounds") = kMostRounds;
}

}  // namespace tank
