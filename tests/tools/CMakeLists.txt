
add_executable(make_report make_report.cpp)
target_link_libraries(make_report PRIVATE Schatten::library)
set_target_properties(make_report PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
schatten_pytest(report)
schatten_pytest(report_in_browser)
set_tests_properties(report_in_browser PROPERTIES LABELS ci_only)

schatten_add_plugin(broken broken_plugins.cpp)
schatten_precompile(broken)
set_target_properties(broken PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/broken)
foreach(name plugin_checks new_plugin install plugin_guide schema experiments panels audit)
  schatten_pytest(${name})
endforeach()
