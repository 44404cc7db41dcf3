#pragma once

// Another name for this header.
#include <schatten/system/listener.hpp>
