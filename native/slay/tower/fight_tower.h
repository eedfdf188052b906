#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "slay/env/observation.h"

namespace slay::tower {

// The forward pass of training/games/slay_climb/fights.py, which stays its definition. It skips
// empty slots and illegal actions, and multiplies in bytes, so it is several times as quick as ONNX
// Runtime. A row's answer depends on no other row.
class FightTower {
 public:
  // `weights` are from envs/slay/tower.py. Throws std::invalid_argument if they do not fit.
  static std::unique_ptr<FightTower> open(Character own, std::span<const float> weights);
  virtual ~FightTower() = default;

  // `features` are the character's observations, row after row, and each row has a value.
  virtual void value(std::span<const env::Feature> features, std::span<float> values) = 0;
  // Each score is of an action in a row. `rows` are sorted, and `actions` are below kActionCount.
  virtual void score(std::span<const env::Feature> features, std::span<const std::int64_t> rows,
                     std::span<const std::int64_t> actions, std::span<float> scores) = 0;

  const Character character;

 protected:
  explicit FightTower(Character own) : character(own) {}
};

}  // namespace slay::tower
