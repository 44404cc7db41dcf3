#pragma once

#include <string_view>

#include <schatten/core/blocks.hpp>
#include <schatten/core/errors.hpp>

namespace schatten::training {

/// An error that already names its plugin.
class PluginFault : public Error {
 public:
  using Error::Error;
};

/// Runs a plugin's code, and puts its name on whatever that throws.
template <class Call>
decltype(auto) blame(std::string_view kind, std::string_view name, const Call& call) {
  try {
    return call();
  } catch (const PluginFault&) {
    throw;
  } catch (const std::exception& error) {
    throw PluginFault("{} \"{}\": {}", kind, name, error.what());
  } catch (...) {
    throw PluginFault("{} \"{}\": it threw something that is not a std::exception", kind, name);
  }
}

inline void check_shapes(std::string_view what, const Parameters& matrices,
                         const std::vector<Block>& blocks) {
  if (matrices.size() != blocks.size()) {
    throw Error("its {} has {} blocks; expected {}", what, matrices.size(), blocks.size());
  }
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (matrices[i].n_rows == blocks[i].rows && matrices[i].n_cols == blocks[i].columns) continue;
    throw Error("its {} for the block \"{}\" is {} x {}; expected {} x {}", what, blocks[i].name,
                matrices[i].n_rows, matrices[i].n_cols, blocks[i].rows, blocks[i].columns);
  }
}

}  // namespace schatten::training
