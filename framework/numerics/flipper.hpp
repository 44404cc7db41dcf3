#pragma once

// Another name for this header.
#include <schatten/toolkit/flipper.hpp>
