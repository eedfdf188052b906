#include "connect_four/game.h"
#include "core/bindings/games.h"
#include "core/bindings/search.h"

namespace connect_four {
namespace {

void bind(nanobind::module_ module) {
  nanobind::class_<Game::Options>(module, "Options").def(nanobind::init<int>());
  core::bind_playout_search(core::bind_batch<Game>(module, "Batch"), /*playouts=*/1000);
}

const core::GameModule registered("connect_four", "Connect Four", bind);

}  // namespace
}  // namespace connect_four
