#pragma once

#include <filesystem>

namespace schatten::testing {

std::filesystem::path source_folder();
std::filesystem::path build_folder();

}  // namespace schatten::testing
