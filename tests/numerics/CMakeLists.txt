schatten_test(random SOURCES random_test.cpp LIBRARIES PkgConfig::Highway)
