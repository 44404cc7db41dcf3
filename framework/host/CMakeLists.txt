add_library(schatten_host STATIC
  baseline.cpp
  console.cpp
  evaluation.cpp
  guards.cpp
  interrupt.cpp
  json.cpp
  machine.cpp
  model_store.cpp
  pairing.cpp
  plugin_file.cpp
  registry.cpp
  scores.cpp
  score_arrays.cpp
  settings.cpp
  task_data.cpp
  version.cpp
  manifest/entries.cpp
  manifest/keys.cpp
  manifest/manifest.cpp
  manifest/node.cpp
  manifest/schema.cpp
  manifest/variation.cpp
  run/observer.cpp
  run/perform.cpp
  run/resumable_evaluation.cpp
  run/store.cpp
  run/task.cpp
  run/training_loop.cpp
)
target_link_libraries(schatten_host PUBLIC schatten_training schatten_data nlohmann_json::nlohmann_json
                      PRIVATE Boost::headers ${CMAKE_DL_LIBS})
# Nothing here is hot, and the JSON library's templates are slow to optimise.
target_compile_options(schatten_host PRIVATE -O1)
schatten_precompile(schatten_host)
set_source_files_properties(version.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_DEFINITIONS "SCHATTEN_VERSION=\"${PROJECT_VERSION}\"")
add_subdirectory(training)
