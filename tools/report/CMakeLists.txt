add_library(schatten_report STATIC
  chart.cpp
  comparison.cpp
  costs.cpp
  curves.cpp
  features.cpp
  figures.cpp
  league.cpp
  load.cpp
  page.cpp
  report.cpp
  scale.cpp
  setup.cpp
  standings.cpp
  text.cpp
)
target_include_directories(schatten_report INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(schatten_report PRIVATE schatten_batch)
