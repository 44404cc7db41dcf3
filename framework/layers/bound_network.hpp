#pragma once

// Another name for this header.
#include <schatten/layers/network.hpp>
#include <schatten/toolkit/stack/bound_network.hpp>
