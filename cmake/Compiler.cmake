# Language level, warnings, caching and the layout of the build tree.
# No -march=native (kernels dispatch at run time), -ffast-math (it flushes denormals process-wide)
# or OpenMP (it fights the BLAS's own pool).
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

# -fPIC for programs too, so that they can share the libraries' precompiled header.
set(CMAKE_CXX_COMPILE_OPTIONS_PIE -fPIC)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition -fno-math-errno
                    $<$<BOOL:${SCHATTEN_WERROR}>:-Werror>)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  # False alarms: on a function that takes a temporary key and returns a reference, and on copying a variant.
  add_compile_options(-Wno-dangling-reference -Wno-free-nonheap-object)
  # Sources at another optimisation level cannot use the precompiled header there, and do without it.
  set(CMAKE_PCH_WARN_INVALID OFF)
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(SCHATTEN_PLUGIN_DIRECTORY ${PROJECT_BINARY_DIR}/lib/schatten/plugins)

# Headers are <schatten/core/model.hpp> here, as they are once installed.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/framework ${PROJECT_BINARY_DIR}/include/schatten SYMBOLIC)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_DEPEND=1 CCACHE_INODECACHE=1
      CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

# Gives a target the shared precompiled header. Worth it where most sources include Armadillo.
function(schatten_precompile target)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    set_target_properties(${target} PROPERTIES DEFINE_SYMBOL "")
    target_precompile_headers(${target} REUSE_FROM schatten_pch)
  endif()
endfunction()
