add_library(schatten_report STATIC
  chart.cpp
  comparison.cpp
  costs.cpp
  curves.cpp
  features.cpp
  figures.cpp
  load.cpp
  page.cpp
  report.cpp
  scale.cpp
  standings.cpp
  statistics.cpp
  text.cpp
)
target_include_directories(schatten_report INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(schatten_report PRIVATE schatten_data Schatten::core Boost::headers
                      nlohmann_json::nlohmann_json)
