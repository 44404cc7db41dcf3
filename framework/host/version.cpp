#include <schatten/host/version.hpp>

std::string_view schatten::version() { return SCHATTEN_VERSION; }
