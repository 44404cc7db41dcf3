#pragma once

#include <map>
#include <optional>
#include <vector>

namespace schatten::readers {

/// Something for each value met in a column. Codes, which most are, find theirs without a search.
template <class T>
class ByValue {
 public:
  /// Empty until it is set. The value is not NaN.
  std::optional<T>& operator[](double value) {
    const bool is_code = value >= 0 && value < kCodes && value == static_cast<int>(value);
    if (!is_code) return others_[value];
    const auto code = static_cast<std::size_t>(value);
    if (code >= codes_.size()) codes_.resize(code + 1);
    return codes_[code];
  }

 private:
  static constexpr int kCodes = 64;

  std::vector<std::optional<T>> codes_;
  std::map<double, std::optional<T>> others_;
};

}  // namespace schatten::readers
