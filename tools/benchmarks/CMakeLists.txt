add_executable(schatten-bench main.cpp peak.cpp plain.cpp)
target_include_directories(schatten-bench PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(schatten-bench PRIVATE schatten_host PkgConfig::Highway PkgConfig::OpenBLAS)
set_source_files_properties(peak.cpp PROPERTIES COMPILE_OPTIONS -O3)
