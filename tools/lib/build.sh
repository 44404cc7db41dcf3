# shellcheck shell=bash
# Configuring and building in build/, from the root of the checkout.

configure() { cmake -S . -B build -G Ninja --log-level=WARNING "$@" >/dev/null; }

# Leaves a configured build as it is. A new one goes without the tests, which need packages of their own.
configure_once() { [[ -f build/build.ninja ]] || configure -DSCHATTEN_TESTS=OFF; }

# build [TARGET...]
build() { cmake --build build --parallel "$(nproc)" ${1+--target} "$@"; }
