#pragma once

namespace schatten::cli {

/// Puts right what the process was started with. It comes first in main().
void start_up();

}  // namespace schatten::cli
