target_sources(schatten_core PRIVATE
  errors.cpp
  evaluator.cpp
  examples.cpp
  model.cpp
  optimizer_parts.cpp
  options.cpp
  result.cpp
  states.cpp
)
set_source_files_properties(optimizer_parts.cpp TARGET_DIRECTORY schatten_core PROPERTIES COMPILE_OPTIONS -O3)
