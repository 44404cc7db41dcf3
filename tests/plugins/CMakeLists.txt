schatten_test(models SOURCES models_test.cpp LIBRARIES test_fixtures nlohmann_json::nlohmann_json)
schatten_test(samplers SOURCES samplers_test.cpp LIBRARIES test_fixtures Boost::headers)
schatten_test(evaluators SOURCES evaluators_test.cpp LIBRARIES test_fixtures)
schatten_pytest(optimizers)
