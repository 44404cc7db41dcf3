add_executable(schatten
  command.cpp
  data_command.cpp
  data_flags.cpp
  main.cpp
  plugins_command.cpp
)
target_link_libraries(schatten PRIVATE schatten_host schatten_data Boost::program_options)
schatten_precompile(schatten)
add_dependencies(schatten schatten_plugins)
