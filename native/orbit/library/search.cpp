#include <algorithm>
#include <string_view>

#include "orbit/library/session.h"
#include "orbit/search/lookahead.h"

using namespace orbit;
using namespace orbit::library;

namespace {

int model_named(std::string_view name) {
  if (name == "policy") return search::kPolicy;
  const auto found = std::ranges::find(env::kAgentNames, name);
  if (found == env::kAgentNames.end()) throw std::invalid_argument("there is no such model");
  return static_cast<int>(found - env::kAgentNames.begin());
}

}  // namespace

// Writes the env's action that a search on top of `network` settles on.
SPARRING_EXPORT int orbit_search(Session* session, search::Network network, int simulations,
                                 double seconds, int depth, const char* own_model,
                                 const char* opponent_model, double hesitation, double learned,
                                 int per_planet, int joint, double trust, std::uint16_t* orders) {
  return on_position(*session, [&] {
    const search::Lookahead settings{{depth, model_named(own_model), model_named(opponent_model),
                                      static_cast<float>(hesitation), static_cast<float>(learned)},
                                     per_planet != 0,
                                     joint != 0,
                                     static_cast<float>(trust)};
    const search::Root root{session->state, session->outlook, session->choices, session->seat};
    core::Budget budget(simulations, seconds);
    std::ranges::copy(search::best_action(root, settings, network, budget), orders);
    return 0;
  });
}
