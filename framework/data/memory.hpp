#pragma once

namespace schatten {

/// Bytes: the machine's memory, or a smaller limit of this process or its container.
double available_memory();

}  // namespace schatten
