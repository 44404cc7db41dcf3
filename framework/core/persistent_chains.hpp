#pragma once

// Another name for this header.
#include <schatten/toolkit/persistent_chains.hpp>
