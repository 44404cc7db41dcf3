target_sources(schatten_core PRIVATE
  annealing.cpp
  annealing_runs.cpp
  draws.cpp
  errors.cpp
  evaluator.cpp
  examples.cpp
  generic.cpp
  model.cpp
  optimizer_parts.cpp
  options.cpp
  persistent_chains.cpp
  result.cpp
  states.cpp
)
set_source_files_properties(optimizer_parts.cpp TARGET_DIRECTORY schatten_core PROPERTIES COMPILE_OPTIONS -O3)
