target_sources(schatten_core PRIVATE
  annealing.cpp
  annealing_runs.cpp
  far_modes.cpp
  log_z_runs.cpp
  mode_search.cpp
  persistent_chains.cpp
  scouts.cpp
  strata.cpp
)
