#pragma once

// Another name for this header.
#include <schatten/toolkit/optimizer_parts.hpp>
