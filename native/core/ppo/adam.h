// Adam with a clip on the gradient's norm, as torch defines the two.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <span>

#include "core/kernels/adam.h"

namespace core::ppo {

// One parameter: its weights, their gradient and Adam's state, all `size` long but `step`.
struct AdamParameter {
  float* weights;
  const float* gradient;
  float* mean;
  float* square;
  float* step;
  std::size_t size;
  double rate, beta1, beta2, epsilon;
};

inline double sum_of_squares(const float* values, std::size_t size) {
  // Separate sums, which a compiler may put in one vector without reordering any.
  std::array<float, 16> sums{};
  std::size_t at = 0;
  for (; at + sums.size() <= size; at += sums.size()) {
    for (std::size_t lane = 0; lane < sums.size(); ++lane) {
      sums[lane] += values[at + lane] * values[at + lane];
    }
  }
  for (; at < size; ++at) sums[0] += values[at] * values[at];
  double total = 0;
  for (const float sum : sums) total += sum;
  return total;
}

inline void adam_step(const AdamParameter& parameter, float clip) {
  const double step = *parameter.step += 1;
  const auto single = [](double value) { return static_cast<float>(value); };
  kernels::run(
      kernels::AdamStep{.weights = parameter.weights,
                        .gradient = parameter.gradient,
                        .mean = parameter.mean,
                        .square = parameter.square,
                        .size = static_cast<kernels::Size>(parameter.size),
                        .clip = clip,
                        .mean_share = single(1 - parameter.beta1),
                        .square_share = single(1 - parameter.beta2),
                        .rate = single(parameter.rate / (1 - std::pow(parameter.beta1, step))),
                        .unbias = single(1 / std::sqrt(1 - std::pow(parameter.beta2, step))),
                        .epsilon = single(parameter.epsilon)});
}

// Returns the gradient's norm before the clip. If that is not finite, nothing changes.
inline float clipped_adam_step(std::span<const AdamParameter> parameters, float max_norm) {
  double squares = 0;
  for (const AdamParameter& each : parameters) squares += sum_of_squares(each.gradient, each.size);
  const auto norm = static_cast<float>(std::sqrt(squares));
  if (!std::isfinite(norm)) return norm;
  const float clip = std::fmin(max_norm / (norm + 1e-6f), 1.0f);
  for (const AdamParameter& each : parameters) adam_step(each, clip);
  return norm;
}

}  // namespace core::ppo
