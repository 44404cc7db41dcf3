target_sources(schatten_core PRIVATE
  annealing.cpp
  annealing_runs.cpp
  far_modes.cpp
  log_z_runs.cpp
  mode_search.cpp
  optimizer_parts.cpp
  persistent_chains.cpp
  scouts.cpp
  strata.cpp
)
set_source_files_properties(optimizer_parts.cpp TARGET_DIRECTORY schatten_core PROPERTIES COMPILE_OPTIONS -O3)
