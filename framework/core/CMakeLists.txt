target_sources(schatten_core PRIVATE
  errors.cpp
  evaluator.cpp
  examples.cpp
  model.cpp
  options.cpp
  states.cpp
)
