target_sources(schatten_core PRIVATE
  errors.cpp
  evaluator.cpp
  examples.cpp
  model.cpp
  options.cpp
  result.cpp
  states.cpp
)
