add_executable(schatten
  command.cpp
  main.cpp
  plugins_command.cpp
)
target_link_libraries(schatten PRIVATE schatten_host Boost::program_options)
schatten_precompile(schatten)
add_dependencies(schatten schatten_plugins)
