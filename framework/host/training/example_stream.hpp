#pragma once

#include <cstdint>
#include <vector>

#include <schatten/core/sampler.hpp>

namespace schatten::training {

/// The training examples, one shuffled epoch after another. The example at a position depends on the seed
/// alone, however the stream is cut into batches.
class ExampleStream {
 public:
  ExampleStream(const ExampleSource& data, std::uint64_t seed) : data_(data), seed_(seed) {}

  Batch at(std::uint64_t position, std::size_t count) {
    const std::size_t size = data_.summary().rows;
    std::vector<std::size_t> rows(count);
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t epoch = (position + i) / size;
      if (order_.empty() || epoch != epoch_) {
        order_ = random_subset(size, size, Stream(seed_, "example order", epoch));
        epoch_ = epoch;
      }
      rows[i] = order_[(position + i) % size];
    }
    Examples examples = data_.gather(rows, seed_, position);
    return {std::move(examples), std::move(rows), position};
  }

 private:
  const ExampleSource& data_;
  std::uint64_t seed_;
  std::uint64_t epoch_ = 0;
  std::vector<std::size_t> order_;
};

}  // namespace schatten::training
