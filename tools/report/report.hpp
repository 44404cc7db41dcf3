#pragma once

#include <filesystem>

namespace schatten {

/// Writes report.html from an output folder's summary.json, curves.csv and runs, with each figure and table
/// also as a file under report/. Returns the page's path. Throws InputError if summary.json is missing or if
/// it or curves.csv is damaged, and Error if a file cannot be written.
std::filesystem::path build_report(const std::filesystem::path& folder);

}  // namespace schatten
