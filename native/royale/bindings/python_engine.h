#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <vector>

#include "royale/env/game.h"

namespace royale {

// Lends royalesim's battles. Locking one takes the GIL, which the engine lets go while it ticks.
class PythonHost : public Host {
 public:
  // `make()` gives a new royalesim.Battle. `verdicts` are by the engine's reason codes.
  PythonHost(Catalogue known, nanobind::callable make, std::vector<Verdict> verdicts);

  std::unique_ptr<Engine> lend_engine() override;

  // The royalesim.Battle inside an engine that a PythonHost lent. Needs the GIL.
  static nanobind::object battle_of(const Engine& engine);

 private:
  class Borrowed;

  nanobind::callable make_;
  std::vector<Verdict> verdicts_;
  // A battle takes as long to make as a few hundred steps, so those given back are lent again.
  std::vector<nanobind::object> idle_;
};

}  // namespace royale
