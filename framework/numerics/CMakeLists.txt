target_sources(schatten_core PRIVATE
  parallel.cpp
  philox_rounds.cpp
  random.cpp
  sharp.cpp
)
