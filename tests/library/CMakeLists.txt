schatten_test(library SOURCES library_test.cpp LIBRARIES test_fixtures Schatten::library)
add_dependencies(test_library schatten)
