#include <schatten/data/readers/values.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include <schatten/data/readers/limits.hpp>

namespace schatten::readers {
namespace {

constexpr int kSlotBits = 11;

template <class T>
void make_room(std::vector<T>& values, std::size_t more) {
  if (values.size() + more <= values.capacity()) return;
  require_memory((2.0 * values.size() + more) * sizeof(T));
  values.reserve(2 * values.size() + more);
}

}  // namespace

Values::Values(std::optional<double> threshold) : threshold_(threshold), palette_(256) {
  std::iota(palette_.begin(), palette_.end(), 0);
}

std::size_t Values::size() const {
  return std::visit([](const auto& values) { return values.size(); }, stored_);
}

void Values::reserve(std::size_t count) {
  rearrange([&](auto& values) { make_room(values, count); });
}

Values::Histogram Values::histogram(const Codes& codes) {
  // Four tables, so that a run of one code does not wait on one counter.
  std::array<Histogram, 4> parts{};
  for (std::size_t i = 0; i < codes.size(); ++i) ++parts[i % 4][codes[i]];
  for (std::size_t code = 0; code < 256; ++code)
    parts[0][code] += parts[1][code] + parts[2][code] + parts[3][code];
  return parts[0];
}

std::int16_t& Values::slot_of(double value) {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  std::size_t at = (bits ^ bits >> 32) * 0x9E3779B97F4A7C15 >> (64 - kSlotBits);
  while (slots_[at] != kFree && std::bit_cast<std::uint64_t>(palette_[slots_[at]]) != bits) {
    at = (at + 1) % (1 << kSlotBits);
  }
  return slots_[at];
}

void Values::start_palette(const Codes& codes) {
  slots_.assign(1 << kSlotBits, kFree);
  const Histogram times = histogram(codes);
  for (std::int16_t code = 0; code < 256; ++code) {
    if (times[code] > 0) {
      slot_of(code) = code;
    } else {
      unused_codes_.push_back(code);
    }
  }
}

std::size_t Values::append_to(Codes& codes, std::span<const double> values) {
  std::size_t done = 0;
  if (slots_.empty()) {
    for (; done < values.size(); ++done) {
      const double value = values[done];
      if (!(value >= 0 && value <= 255) || static_cast<int>(value) != value) break;
      codes.push_back(static_cast<std::uint8_t>(value));
    }
    if (done < values.size()) start_palette(codes);
  }
  for (; done < values.size(); ++done) {
    const double value = values[done] + 0.0;  // -0 becomes 0
    std::int16_t& code = slot_of(value);
    if (code == kFree) {
      if (unused_codes_.empty()) break;
      code = unused_codes_.back();
      unused_codes_.pop_back();
      palette_[code] = value;
    }
    codes.push_back(code);
  }
  return done;
}

std::size_t Values::append_to(std::vector<float>& floats, std::span<const double> values) const {
  for (std::size_t done = 0; done < values.size(); ++done) {
    const double value = values[done];
    if (std::abs(value) > std::numeric_limits<float>::max()) return done;
    auto rounded = static_cast<float>(value);
    if (!threshold_ && rounded != value) return done;
    if (threshold_ && (rounded > *threshold_) != (value > *threshold_)) {
      rounded = std::nextafter(rounded, value > *threshold_ ? HUGE_VALF : -HUGE_VALF);
    }
    floats.push_back(rounded);
  }
  return values.size();
}

std::size_t Values::append_to(std::vector<double>& doubles, std::span<const double> values) {
  doubles.insert(doubles.end(), values.begin(), values.end());
  return values.size();
}

void Values::widen() {
  const std::size_t capacity = std::visit([](const auto& values) { return values.capacity(); }, stored_);
  const auto convert_to = [&](auto wider) {
    make_room(wider, capacity);
    std::vector<double> piece;
    for (std::size_t done = 0; done < size(); done += piece.size()) {
      piece.resize(std::min<std::size_t>(size() - done, 4096));
      copy(done, piece);
      if (append_to(wider, piece) < piece.size()) return false;
    }
    stored_ = std::move(wider);
    return true;
  };
  if (!std::holds_alternative<Codes>(stored_) || !convert_to(std::vector<float>())) {
    convert_to(std::vector<double>());
  }
}

void Values::append(std::span<const double> values) {
  while (true) {
    reserve(values.size());
    values = values.subspan(std::visit([&](auto& stored) { return append_to(stored, values); }, stored_));
    if (values.empty()) return;
    widen();
  }
}

void Values::append(std::span<const std::uint8_t> bytes) {
  auto* codes = std::get_if<Codes>(&stored_);
  if (codes != nullptr && slots_.empty()) {
    make_room(*codes, bytes.size());
    codes->insert(codes->end(), bytes.begin(), bytes.end());
  } else {
    append(std::vector<double>(bytes.begin(), bytes.end()));
  }
}

void Values::copy(std::size_t begin, std::span<double> into) const {
  std::visit(
      [&]<class T>(const std::vector<T>& values) {
        const T* from = values.data() + begin;
        if constexpr (std::is_same_v<T, std::uint8_t>) {
          for (std::size_t i = 0; i < into.size(); ++i) into[i] = palette_[from[i]];
        } else {
          std::copy_n(from, into.size(), into.begin());
        }
      },
      stored_);
}

}  // namespace schatten::readers
