#pragma once

#include <schatten/host/run/training_loop.hpp>

namespace schatten {

/// Runs Model::pretrain(), with the training loop for its parts. Their checkpoints go into `parts`, unless
/// that is empty.
Trained pretrain(const Model& model, const std::string& model_name, Parameters initial,
                 const ExampleSource& data, std::uint64_t seed, const std::filesystem::path& parts,
                 const RunContext& context);

}  // namespace schatten
