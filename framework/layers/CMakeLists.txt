# Static, so that a model plugin's own checksum covers the kernels that it was built with.
add_library(schatten_layers STATIC
  belief_chains.cpp
  boltzmann_chains.cpp
  bound_network.cpp
  collapsed_chains.cpp
  energy.cpp
  enumeration.cpp
  fast_gradient.cpp
  layered_model.cpp
  length_chains.cpp
  network.cpp
  network_landscape.cpp
  tables.cpp
)
add_library(Schatten::layers ALIAS schatten_layers)
target_link_libraries(schatten_layers PUBLIC Schatten::core)
set_source_files_properties(belief_chains.cpp boltzmann_chains.cpp tables.cpp PROPERTIES COMPILE_OPTIONS -O3)
schatten_precompile(schatten_layers)
