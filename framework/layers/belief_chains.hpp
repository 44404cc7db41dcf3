#pragma once

// Another name for this header.
#include <schatten/layers/tables.hpp>
#include <schatten/toolkit/links/belief_chains.hpp>
