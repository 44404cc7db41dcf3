#include <doctest/doctest.h>

#include <schatten/host/tasks/task_json.hpp>

namespace schatten {

TEST_CASE("a new option changes a key only once it is set") {
  const auto key = [](const char* text) { return key_of(Json::parse(text)); };
  const std::string before = key(R"([2, {"checks": [{"plugin": "ais", "steps": 9}]}])");
  CHECK(key(R"([2, {"checks": [{"plugin": "ais", "new": null, "steps": 9}], "init": null}])") == before);
  CHECK(key(R"([2, {"checks": [{"plugin": "ais", "new": 0, "steps": 9}]}])") != before);
  CHECK(key("[null, 1]") != key("[1, null]"));
}

}  // namespace schatten
