target_sources(schatten_core PRIVATE
  draws.cpp
  errors.cpp
  evaluator.cpp
  examples.cpp
  generic.cpp
  generic_landscape.cpp
  landscape.cpp
  model.cpp
  optimizer_parts.cpp
  options.cpp
  result.cpp
  states.cpp
)
set_source_files_properties(optimizer_parts.cpp TARGET_DIRECTORY schatten_core PROPERTIES COMPILE_OPTIONS -O3)
