schatten_test(round_trips SOURCES round_trips_test.cpp LIBRARIES schatten_host rapidcheck)
set_tests_properties(round_trips PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=60")
