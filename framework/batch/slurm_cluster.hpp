#pragma once

// Slurm's own commands, and what they answer.

#include <set>
#include <string>
#include <vector>

namespace schatten {

class SlurmCluster {
 public:
  /// Empty for the local one.
  explicit SlurmCluster(std::string name) : name_(std::move(name)) {}
  /// The one to which sbatch would send a job with these arguments.
  static SlurmCluster chosen_by(const std::vector<std::string>& arguments);

  struct Queue {
    /// This user's jobs and array elements that will still run: "12", "13_0".
    std::set<std::string> active;
    /// With those that are ending.
    std::size_t size = 0;
  };
  Queue own_queue() const;

  struct Room {
    std::size_t array_size;
    /// How many more jobs it takes from all its users.
    double jobs;
  };
  Room room() const;

 private:
  std::string ask(const std::string& program, std::vector<std::string> arguments) const;

  std::string name_;
};

struct SlurmJob {
  std::string number;
  /// Empty for the local one.
  std::string cluster;
};
SlurmJob sbatch(std::vector<std::string> arguments);

}  // namespace schatten
