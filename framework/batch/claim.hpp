#pragma once

#include <filesystem>
#include <memory>

namespace schatten {

/// The sole right to write in a folder. Cluster file systems may lack flock, so it is a folder `claim`, made
/// by mkdir, that holds one empty file named after its owner: HOST@BOOT@PID@START.
///
/// A claim lapses when its owner has died. An owner on another machine is taken for dead once it has not
/// called renew() for kLapseSeconds.
class Claim {
 public:
  static constexpr double kRenewSeconds = 10;
  static constexpr double kLapseSeconds = 120;

  /// Null if it is held, by this process or another. Throws Error if the folder cannot be made or written.
  static std::unique_ptr<Claim> take(const std::filesystem::path& folder);

  explicit Claim(std::filesystem::path owner_file) : owner_file_(std::move(owner_file)) {}
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();

  /// False if it has lapsed and been taken away.
  bool renew() const;

 private:
  std::filesystem::path owner_file_;
};

}  // namespace schatten
