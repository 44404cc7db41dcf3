#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include <schatten/data/readers/formats.hpp>

namespace schatten::readers {

/// The start of a line in what send_hdf5() writes. An .npy array follows kDense; after kSparse come four: the
/// shape, the column starts, the rows and the values.
enum Hdf5Message : char { kFailure = 'F', kNote = 'N', kName = 'V', kDense = 'D', kSparse = 'S', kEnd = 'E' };

constexpr const char* kCorruptHdf5 =
    "the HDF5 content is truncated or corrupt; copy or download the file again";

/// Writes the chosen variable. For a process of its own: it closes nothing, and may crash on a damaged file.
/// After a failure in the middle of an array it just stops.
void send_hdf5(const std::filesystem::path& path, bool is_matlab, Reading& reading,
               const std::function<void(std::string_view)>& write);

}  // namespace schatten::readers
