set(loops gradient.cpp chains/belief_chains.cpp chains/boltzmann_chains.cpp chains/earlier_sites.cpp
          chains/real_hidden.cpp chains/unobserved.cpp flips/flip_guesses.cpp flips/flipper.cpp
          flips/normal_children.cpp tables/tables.cpp)
set(kernels flips/binary_trials.cpp flips/category_trials.cpp flips/flip_kernels.cpp flips/lookahead.cpp
            tables/rounded_matrix.cpp tables/rounded_product.cpp)
target_sources(schatten_core PRIVATE ${loops} ${kernels}
  backend.cpp
  landscape.cpp
  pseudo_likelihood.cpp
  chains/boltzmann_mean_field.cpp
  chains/collapsed_chains.cpp
  chains/length_chains.cpp
  flips/flip_tables.cpp
)
set_source_files_properties(${loops} ${kernels} TARGET_DIRECTORY schatten_core PROPERTIES COMPILE_OPTIONS -O3)
set_source_files_properties(${kernels} TARGET_DIRECTORY schatten_core PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
