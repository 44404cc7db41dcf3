#pragma once

// Another name for this header.
#include <schatten/toolkit/annealing_runs.hpp>
