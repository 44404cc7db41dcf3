add_library(schatten_data OBJECT
  columns.cpp
  conversion.cpp
  dataset.cpp
  files.cpp
  inspection.cpp
  memory.cpp
  npz.cpp
  png.cpp
  preprocessing.cpp
  request.cpp
  sources.cpp
  readers/arrays.cpp
  readers/corpora.cpp
  readers/documents.cpp
  readers/elements.cpp
  readers/formats.cpp
  readers/hdf5.cpp
  readers/hdf5_sender.cpp
  readers/input.cpp
  readers/layout.cpp
  readers/limits.cpp
  readers/matlab.cpp
  readers/matrix.cpp
  readers/npy.cpp
  readers/numpy.cpp
  readers/records.cpp
  readers/sparse_builder.cpp
  readers/table.cpp
  readers/tokens.cpp
  readers/unicode.cpp
  readers/values.cpp
  readers/words.cpp
  readers/zip.cpp
)
target_link_libraries(schatten_data PUBLIC Schatten::core
                      PRIVATE nlohmann_json::nlohmann_json PNG::PNG ZLIB::ZLIB ${HDF5_LIBRARY} PkgConfig::XXHash
                              PkgConfig::Zip)
target_include_directories(schatten_data SYSTEM PRIVATE ${HDF5_INCLUDE_DIR})
