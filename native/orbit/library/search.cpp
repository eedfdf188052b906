#include <algorithm>

#include "orbit/library/session.h"
#include "orbit/search/player.h"

using namespace orbit;
using namespace orbit::library;

// Writes the env's action that a search on top of `network` settles on. `weights` are by reward
// term, as the critic was trained.
SPARRING_EXPORT int orbit_search(Session* session, search::Network network, int simulations,
                                 double seconds, int depth, int considered, double value_scale,
                                 const float* weights, const char* own_model,
                                 const char* opponent_model, double hesitation, double learned,
                                 int per_planet, int joint, std::uint16_t* orders) {
  return on_position(*session, [&] {
    if (depth < 1 || considered < 1) throw std::invalid_argument("a search has moves and turns");
    constexpr int kMostWalks = 16;
    const core::search::GameRules rules{
        .weights = {weights, weights + env::OrbitGame<2>::kTerms.size()},
        .features = static_cast<std::size_t>(env::feature_count(session->layout)),
        .settings = {.considered = considered,
                     .value_scale = static_cast<float>(value_scale),
                     .visit_offset = 0,
                     .spread = 1,
                     .depth = depth,
                     .max_depth = depth + 1,
                     .walks = std::clamp(simulations, 1, kMostWalks)}};
    const auto lookahead = search::Lookahead::from(own_model, opponent_model, hesitation, learned,
                                                   per_planet != 0, joint != 0);
    const search::Request request{session->state,  session->memory, session->seat,
                                  session->layout, rules,           lookahead};
    std::ranges::copy(search::best_action(request, network, {simulations, seconds}), orders);
    return 0;
  });
}
