#pragma once

namespace schatten::readers {

/// The start of a line in what hdf5-sender writes. An .npy array follows kDense; after kSparse come four: the
/// shape, the column starts, the rows and the values.
enum Hdf5Message : char { kFailure = 'F', kNote = 'N', kName = 'V', kDense = 'D', kSparse = 'S', kEnd = 'E' };

constexpr const char* kCorruptHdf5 =
    "the HDF5 content is truncated or corrupt; copy or download the file again";

}  // namespace schatten::readers
