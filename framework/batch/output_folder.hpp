#pragma once

#include <filesystem>

#include <schatten/batch/plan.hpp>

namespace schatten {

/// Throws InputError if writing the plan's results to this folder would replace the manifest, a file that the
/// plan reads, or any file that no batch wrote.
void check_output_folder(const std::filesystem::path& folder, const Plan& plan,
                         const std::filesystem::path& manifest);

}  // namespace schatten
