schatten_test(round_trips SOURCES round_trips_test.cpp LIBRARIES schatten_host rapidcheck)
schatten_test(units SOURCES units_test.cpp LIBRARIES rapidcheck)
set_tests_properties(round_trips units PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=60")
