#include <schatten/host/plugin_file.hpp>

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <vector>

#define BOOST_DLL_USE_STD_FS
#include <boost/dll/library_info.hpp>
#include <boost/dll/shared_library.hpp>

#include <schatten/core/errors.hpp>

namespace schatten {
namespace {

constexpr std::string_view kAbiPrefix = ".schatten.";
constexpr const char* kEntryPoint = "schatten_plugin";

/// The dynamic loader maps a file without checking its length, and a truncated one then raises SIGBUS.
void check_is_whole_library(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream)
    throw InputError("it cannot be read ({}); check the file and its permissions", std::strerror(errno));
  Elf64_Ehdr header{};
  stream.read(reinterpret_cast<char*>(&header), sizeof header);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
    throw InputError(
        "it is not a shared library; build the plugin with schatten_add_plugin(), or remove the file");
  }
  const std::uintmax_t size = std::filesystem::file_size(file);
  if (stream && header.e_ident[EI_CLASS] != ELFCLASS64) {
    throw InputError("it was built for another processor type; rebuild it on this machine");
  }
  // The table of sections comes last.
  if (!stream || header.e_shoff > size ||
      std::uintmax_t{header.e_shnum} * header.e_shentsize > size - header.e_shoff) {
    throw InputError("it is truncated, at {} bytes; build or copy it again", size);
  }
}

void check_abi(const std::filesystem::path& file, std::string_view abi) {
  std::vector<std::string> sections;
  try {
    sections = boost::dll::library_info(file).sections();
  } catch (const std::exception& error) {
    throw InputError("it is damaged ({}); build or copy it again", error.what());
  }
  const auto mark =
      std::ranges::find_if(sections, [](const std::string& name) { return name.starts_with(kAbiPrefix); });
  if (mark == sections.end()) {
    throw InputError(
        "it is a library but not a Schatten plugin; end its source with SCHATTEN_PLUGIN(TheClass), or remove "
        "it");
  }
  if (*mark != abi) {
    throw InputError(
        "it was built for another ABI ({}, where this program has {}); rebuild it against this Schatten",
        mark->substr(kAbiPrefix.size()), abi.substr(kAbiPrefix.size()));
  }
}

const boost::dll::shared_library& load_for_good(const std::filesystem::path& file) {
  static auto* const libraries = new std::vector<boost::dll::shared_library>;
  try {
    return libraries->emplace_back(file, boost::dll::load_mode::rtld_now | boost::dll::load_mode::rtld_local);
  } catch (const std::exception& error) {
    std::string_view cause = error.what();
    constexpr std::string_view kLead = "(dlerror: ";
    if (const auto lead = cause.find(kLead); lead != std::string_view::npos) {
      cause = cause.substr(lead + kLead.size(), cause.rfind(')') - lead - kLead.size());
    }
    throw InputError(
        "it has a missing dependency or cannot be loaded ({}); install what it needs, or rebuild it", cause);
  }
}

}  // namespace

const Plugin& load_plugin_file(const std::filesystem::path& file, std::string_view abi) {
  check_is_whole_library(file);
  check_abi(file, abi);
  const boost::dll::shared_library& library = load_for_good(std::filesystem::absolute(file));
  if (!library.has(kEntryPoint)) {
    throw InputError("it does not export {}(); build it with schatten_add_plugin()", kEntryPoint);
  }
  try {
    return *library.get<const Plugin*()>(kEntryPoint)();
  } catch (const std::exception& error) {
    throw InputError("its describe() threw \"{}\"; correct the plugin", error.what());
  } catch (...) {
    throw InputError("its describe() threw; correct the plugin");
  }
}

}  // namespace schatten
