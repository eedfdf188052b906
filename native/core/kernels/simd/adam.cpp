#include "core/kernels/adam.h"

#include <math.h>

namespace kernels {

template <Level>
void compute(const AdamStep& given) {
  const AdamStep step = given;  // No store can change a copy, so the loop is vectorised.
  for (Size at = 0; at < step.size; ++at) {
    const float gradient = step.gradient[at] * step.clip;
    const float mean = step.mean[at] + step.mean_share * (gradient - step.mean[at]);
    const float square =
        step.square[at] + step.square_share * (gradient * gradient - step.square[at]);
    step.mean[at] = mean;
    step.square[at] = square;
    step.weights[at] -= step.rate * mean / (sqrtf(square) * step.unbias + step.epsilon);
  }
}

template void compute<Level::SPARRING_LEVEL>(const AdamStep&);

}  // namespace kernels
