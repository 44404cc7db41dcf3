add_library(schatten_host STATIC
  console.cpp
  guards.cpp
  interrupt.cpp
  json.cpp
  plugin_file.cpp
  registry.cpp
  settings.cpp
  version.cpp
)
target_link_libraries(schatten_host PUBLIC Schatten::core nlohmann_json::nlohmann_json
                      PRIVATE Boost::headers ${CMAKE_DL_LIBS})
schatten_precompile(schatten_host)
set_source_files_properties(version.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_DEFINITIONS "SCHATTEN_VERSION=\"${PROJECT_VERSION}\"")
add_subdirectory(training)
