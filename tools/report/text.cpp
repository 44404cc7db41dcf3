#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <span>
#include <utility>

namespace schatten::report {
namespace {

using Replacement = std::pair<std::string_view, std::string_view>;

/// Control characters become spaces: neither XML nor TeX allows them.
std::string replaced(std::string_view text, std::span<const Replacement> replacements) {
  std::string out;
  while (!text.empty()) {
    const auto match =
        std::ranges::find_if(replacements, [&](const auto& r) { return text.starts_with(r.first); });
    if (match != replacements.end()) {
      out += match->second;
      text.remove_prefix(match->first.size());
    } else {
      out += static_cast<unsigned char>(text[0]) < ' ' ? ' ' : text[0];
      text.remove_prefix(1);
    }
  }
  return out;
}

bool begins_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

std::size_t offset_of_character(std::string_view text, std::size_t index) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (begins_character(text[at]) && index-- == 0) return at;
  }
  return text.size();
}

std::string in_words(std::string_view name) {
  static constexpr auto kWords = std::to_array<Replacement>({{"log_", "log-"}, {"_", " "}});
  return replaced(name, kWords);
}

}  // namespace

std::string markup(std::string_view text) {
  static constexpr auto kEntities = std::to_array<Replacement>(
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
  return replaced(text, kEntities);
}

std::string latex(std::string_view text) {
  static constexpr auto kCommands = std::to_array<Replacement>({{"\\", "\\textbackslash{}"},
                                                                {"{", "\\{"},
                                                                {"}", "\\}"},
                                                                {"$", "\\$"},
                                                                {"&", "\\&"},
                                                                {"#", "\\#"},
                                                                {"%", "\\%"},
                                                                {"_", "\\_"},
                                                                {"^", "\\textasciicircum{}"},
                                                                {"~", "\\textasciitilde{}"},
                                                                {"<", "\\textless{}"},
                                                                {">", "\\textgreater{}"},
                                                                {"|", "\\textbar{}"},
                                                                {"[", "{[}"},
                                                                {"*", "{*}"},
                                                                {"±", "$\\pm$"},
                                                                {"×", "$\\times$"},
                                                                {"≤", "$\\le$"},
                                                                {"≥", "$\\ge$"},
                                                                {"†", "\\dag{}"}});
  return replaced(text, kCommands);
}

std::string slug(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  std::string out;
  for (const unsigned char c : text.substr(0, kLongest)) {
    if (c < 0x80 && std::isalnum(c) != 0) {
      out += static_cast<char>(std::tolower(c));
    } else if (!out.empty() && out.back() != '-') {
      out += '-';
    }
  }
  if (out.ends_with('-')) out.pop_back();
  return out;
}

std::size_t character_count(std::string_view text) { return std::ranges::count_if(text, begins_character); }

std::string shortened(std::string_view text, std::size_t characters) {
  const std::size_t count = character_count(text);
  if (count <= characters) return std::string(text);
  const std::size_t head = characters / 2;
  return fmt::format("{}…{}", text.substr(0, offset_of_character(text, head)),
                     text.substr(offset_of_character(text, count - (characters - head - 1))));
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string out;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::size_t count = std::min<std::size_t>(3, bytes.size() - at);
    std::uint32_t group = 0;
    for (std::size_t i = 0; i < count; ++i)
      group |= static_cast<unsigned char>(bytes[at + i]) << (16 - 8 * i);
    for (std::size_t i = 0; i < 4; ++i) out += i <= count ? kDigits[(group >> (18 - 6 * i)) & 63] : '=';
  }
  return out;
}

std::string fixed(double value, int decimals) {
  if (std::isnan(value)) return {};
  return std::abs(value) < 1e7 ? fmt::format("{:.{}f}", value, decimals) : fmt::format("{:.3g}", value);
}

std::string rounded(double value) {
  if (std::isnan(value)) return {};
  return std::abs(value) >= 100 && std::abs(value) < 1e12 ? fmt::format("{:.0f}", value)
                                                          : fmt::format("{:.3g}", value);
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string quantity_of(const Measure& measure) {
  std::string text = (measure.split == "train" ? "training" : measure.split) + " " + in_words(measure.metric);
  text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

std::string kind_of(const Measure& measure) { return in_words(measure.kind); }

std::string method_of(const Measure& measure) {
  return measure.evaluator == measure.kind ? measure.kind : measure.evaluator + ", " + kind_of(measure);
}

}  // namespace schatten::report
