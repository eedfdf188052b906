#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace core {

namespace nb = nanobind;

// Adds up the numbers in the `info` of a user's env, by name, for envs/figures.py.
class InfoSums {
 public:
  // `name_of(prefix, key)` gives a key's name, or None to leave it out. It is asked once for each.
  InfoSums(nb::object name_of, std::size_t max_names);

  void add(nb::handle info, bool is_last);
  // By name: the sum and the count over all steps, and over last steps. They then start from 0.
  nb::dict take();

 private:
  struct Entry {
    nb::object name;
    // For a dict: by key, the place of its entry, or None.
    nb::dict keys;
    double sum = 0, last_sum = 0;
    std::int64_t count = 0, last_count = 0;
  };

  void add(std::size_t parent, nb::handle table, bool is_last, int depth, int& budget);
  bool read_number(nb::handle value, double& number) const;

  nb::object name_of_, numpy_number_, numpy_bool_, ndarray_;
  std::size_t max_names_;
  // The first is the `info` itself.
  std::vector<Entry> entries_;
};

}  // namespace core
