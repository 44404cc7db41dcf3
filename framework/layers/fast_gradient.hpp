#pragma once

// Another name for this header.
#include <schatten/layers/tables.hpp>
#include <schatten/toolkit/stack/fast_gradient.hpp>
