#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include <schatten/core/sampler.hpp>

namespace schatten::training {

/// The training examples, one shuffled epoch after another. The example at a position depends on the seed
/// alone, however the stream is cut into batches. Weighted rows come in proportion to their weights.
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
        if (!data_.summary().weights.empty()) resample(Stream(seed_, "weighted examples", epoch));
        epoch_ = epoch;
      }
      rows[i] = order_[(position + i) % size];
    }
    Examples examples = data_.gather(rows, seed_, position);
    return {std::move(examples), std::move(rows), position};
  }

 private:
  /// Systematic resampling: each row comes as often as its weight says, to within one.
  void resample(Stream stream) {
    std::vector<double> running = data_.summary().weights;
    std::partial_sum(running.begin(), running.end(), running.begin());
    const double offset = stream.uniform();
    for (std::size_t& row : order_) {
      const double place = (row + offset) / order_.size() * running.back();
      row = std::lower_bound(running.begin(), running.end() - 1, place) - running.begin();
    }
  }

  const ExampleSource& data_;
  std::uint64_t seed_;
  std::uint64_t epoch_ = 0;
  std::vector<std::size_t> order_;
};

}  // namespace schatten::training
