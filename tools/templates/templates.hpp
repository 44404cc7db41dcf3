#pragma once

#include <map>
#include <string_view>

namespace schatten::templates {

/// The text of each template in this folder, by file name, as it was when the program was built.
const std::map<std::string_view, std::string_view>& files();

}  // namespace schatten::templates
