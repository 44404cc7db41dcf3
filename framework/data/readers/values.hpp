#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <variant>
#include <vector>

namespace schatten::readers {

/// The values of a dense matrix in the least memory that loses nothing: one byte each while there are at
/// most 256 different ones (bits, spins, greys however they are scaled), then float, then double.
class Values {
 public:
  /// With a threshold, values stay float at most: rounded, but never across the threshold.
  explicit Values(std::optional<double> threshold = std::nullopt);

  std::size_t size() const;
  void reserve(std::size_t count);
  void append(std::span<const double> values);
  void append(std::span<const std::uint8_t> bytes);
  void copy(std::size_t begin, std::span<double> into) const;
  /// Calls use(value, times) so as to cover all values.
  template <class Use>
  void tally(const Use& use) const {
    if (const auto* codes = std::get_if<Codes>(&stored_)) {
      const auto times = histogram(*codes);
      for (std::size_t code = 0; code < times.size(); ++code) {
        if (times[code] > 0) use(palette_[code], times[code]);
      }
    } else {
      std::visit(
          [&](const auto& values) {
            for (const double value : values) use(value, std::size_t{1});
          },
          stored_);
    }
  }
  /// Calls change(std::vector<T>&), which may reorder or remove elements but not alter them.
  template <class Change>
  void rearrange(const Change& change) {
    std::visit(change, stored_);
  }

 private:
  using Codes = std::vector<std::uint8_t>;
  using Histogram = std::array<std::size_t, 256>;
  static constexpr std::int16_t kFree = -1;

  static Histogram histogram(const Codes& codes);
  /// These return how many of the values they could store.
  std::size_t append_to(Codes& codes, std::span<const double> values);
  std::size_t append_to(std::vector<float>& floats, std::span<const double> values) const;
  static std::size_t append_to(std::vector<double>& doubles, std::span<const double> values);
  void start_palette(const Codes& codes);
  std::int16_t& slot_of(double value);
  void widen();

  std::variant<Codes, std::vector<float>, std::vector<double>> stored_;
  std::optional<double> threshold_;
  std::vector<double> palette_;
  /// A hash table from value to code. Empty while every code stands for itself.
  std::vector<std::int16_t> slots_;
  Codes unused_codes_;
};

}  // namespace schatten::readers
