target_sources(schatten_core PRIVATE
  factor_kernels.cpp
  fast_sharp.cpp
  flip_kernels.cpp
  float_matrix.cpp
  inverse_root.cpp
  parallel.cpp
  philox_rounds.cpp
  random.cpp
  sharp.cpp
  table.cpp
  vectors.cpp
)
set_source_files_properties(factor_kernels.cpp fast_sharp.cpp float_matrix.cpp inverse_root.cpp
                            TARGET_DIRECTORY schatten_core PROPERTIES COMPILE_OPTIONS -O3)
set_source_files_properties(flip_kernels.cpp philox_rounds.cpp table.cpp vectors.cpp
                            TARGET_DIRECTORY schatten_core PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
