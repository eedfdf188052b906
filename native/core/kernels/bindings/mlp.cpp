// A trunk and its heads, whose weights are checked once and held for many calls.

#include <nanobind/nanobind.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <memory>

#include "core/bindings/games.h"
#include "core/kernels/bindings/arrays.h"
#include "core/kernels/layers.h"

namespace kernels {
namespace {

using namespace nb::literals;

// Each layer is (weight, bias, relu, skip, gain).
using Chains = std::vector<std::vector<std::tuple<nb::object, nb::object, bool, int, float>>>;
using Sum = nb::ndarray<float, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

struct Weights {
  Borrowed arrays;
  std::vector<std::vector<Layer>> chains;
  // For each layer's weight and then its bias: what its gradient is added to, if anything.
  std::vector<Sum> sums;
};

void add_to(Out sum, In term) { run(AddRows{term.rows, term, nullptr, nullptr, nullptr, sum}); }

// One forward pass, with all that its backward pass reads.
class Pass {
 public:
  Pass(std::shared_ptr<const Weights> weights, nb::handle input, nb::handle add)
      : weights_(std::move(weights)), input_(arrays_.matrix(input, "input")) {
    std::optional<In> added;
    if (!add.is_none()) added = arrays_.matrix(add, "add");
    without_gil([&] {
      for (const auto& layers : weights_->chains) {
        const bool is_trunk = owned_.empty();
        owned_.push_back(mlp(input_of(owned_.size()), layers, is_trunk ? added : std::nullopt));
        activations_.emplace_back();
        for (const Matrix& each : owned_.back()) activations_.back().push_back(each.in());
      }
    });
    for (auto& chain : owned_) outputs_.push_back(to_numpy(std::move(chain.back())));
  }
  Pass(Pass&&) = default;

  const std::vector<nb::object>& outputs() const { return outputs_; }

  // The gradients of the input, of `add`, and of each weight and bias, from those of the outputs.
  // One that is not wanted, or that has gone to its sum, is None.
  nb::list backward(const nb::list& given, bool to_input, bool to_add) const {
    Borrowed arrays;
    std::vector<std::optional<In>> of_outputs;
    for (const nb::handle each : given) {
      of_outputs.emplace_back();
      if (!each.is_none()) of_outputs.back() = arrays.matrix(each, "gradient");
    }
    require(of_outputs.size() == outputs_.size(), "An MLP needs a gradient for each output.");
    std::vector<Matrix> found =
        without_gil([&] { return gradients(of_outputs, to_input, to_add); });
    nb::list results;
    for (std::size_t at = 0; at < found.size(); ++at) {
      results.append(to_numpy(std::move(found[at]), /*flat=*/at > 1 && at % 2 == 1));
    }
    return results;
  }

 private:
  In input_of(std::size_t chain) const { return chain == 0 ? input_ : activations_[0].back(); }

  std::vector<Matrix> gradients(const std::vector<std::optional<In>>& of_outputs, bool to_input,
                                bool to_add) const {
    const auto& chains = weights_->chains;
    std::vector<Matrix> results(2 + weights_->sums.size());
    const auto pass_back = [&](std::size_t chain, std::size_t first, In gradient) {
      const auto& layers = chains[chain];
      std::vector<Matrix> found =
          mlp_backward(input_of(chain), layers, activations_[chain], gradient,
                       chain > 0 || to_input, chain == 0 && to_add);
      for (std::size_t at = 2; at < found.size(); ++at) {
        const In term = found[at].in();
        if (const Sum& sum = weights_->sums[first + at - 2]; sum.is_valid()) {
          add_to({sum.data(), term.rows, term.columns, term.columns}, term);
        } else if (at % 2 == 0 || layers[at / 2 - 1].bias) {
          results[first + at] = std::move(found[at]);
        }
      }
      results[0] = std::move(found[0]), results[1] = std::move(found[1]);
    };

    std::optional<In> of_trunk = of_outputs[0];
    Matrix total;
    std::size_t first = 2 * chains[0].size();
    for (std::size_t head = 1; head < chains.size(); first += 2 * chains[head++].size()) {
      if (!of_outputs[head]) continue;
      pass_back(head, first, *of_outputs[head]);
      if (of_trunk) {
        require(same_shape(*of_trunk, results[0].rows(), results[0].columns()),
                "A gradient has the wrong shape.");
        add_to(results[0].out(), *of_trunk);
      }
      total = std::move(results[0]), of_trunk = total.in();
    }
    if (of_trunk) pass_back(0, 0, *of_trunk);
    return results;
  }

  std::shared_ptr<const Weights> weights_;
  Borrowed arrays_;
  In input_;
  // By chain. Each one's last activation belongs to its array among the outputs.
  std::vector<std::vector<Matrix>> owned_;
  std::vector<std::vector<In>> activations_;
  std::vector<nb::object> outputs_;
};

Sum read_sum(nb::handle object, Size size) {
  Sum sum;
  if (!object.is_none() &&
      (!nb::try_cast(object, sum, /*convert=*/false) || static_cast<Size>(sum.size()) != size ||
       reinterpret_cast<std::uintptr_t>(sum.data()) % alignof(float) != 0)) {
    Borrowed::wrong("sum", "a flat array with a float for each weight");
  }
  return sum;
}

class Mlp {
 public:
  Mlp(const Chains& chains, const std::vector<nb::object>& sums) {
    auto held = std::make_shared<Weights>();
    require(!chains.empty(), "An MLP has no trunk. Give it one.");
    for (const auto& chain : chains) {
      auto& layers = held->chains.emplace_back();
      for (const auto& [weight, bias, relu, skip, gain] : chain) {
        const In matrix = held->arrays.matrix(weight, "weight");
        layers.push_back({matrix, held->arrays.optional_vector(bias, "bias"), relu,
                          static_cast<Skip>(skip), gain});
        for (const Size size : {times(matrix.rows, matrix.columns), matrix.rows}) {
          const std::size_t at = held->sums.size();
          held->sums.push_back(at < sums.size() ? read_sum(sums[at], size) : Sum());
        }
      }
    }
    weights_ = std::move(held);
  }

  Pass forward(nb::handle input, nb::handle add) const { return Pass(weights_, input, add); }

 private:
  std::shared_ptr<const Weights> weights_;
};

void bind(nb::module_ module) {
  nb::class_<Pass>(module, "Pass")
      .def("outputs", &Pass::outputs)
      .def("backward", &Pass::backward, "gradients"_a, "to_input"_a, "to_add"_a);
  nb::class_<Mlp>(module, "Mlp")
      .def(nb::init<const Chains&, const std::vector<nb::object>&>(), "chains"_a, "sums"_a)
      .def("forward", &Mlp::forward, "input"_a, "add"_a.none());
}

const core::GameModule registered("mlp", "The native operator for a trunk and its heads", bind);

}  // namespace
}  // namespace kernels
