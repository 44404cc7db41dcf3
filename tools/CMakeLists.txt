add_subdirectory(report)
add_subdirectory(cli)
add_subdirectory(benchmarks)
