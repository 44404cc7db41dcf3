target_sources(schatten_core PRIVATE
  draws.cpp
  errors.cpp
  evaluator.cpp
  examples.cpp
  generic.cpp
  generic_chains.cpp
  generic_landscape.cpp
  landscape.cpp
  model.cpp
  options.cpp
  result.cpp
  states.cpp
  units.cpp
)
