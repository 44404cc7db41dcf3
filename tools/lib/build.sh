# shellcheck shell=bash
# build [CMAKE OPTION...]: configures and builds in build/, from the root of the checkout.
build() {
  cmake -S . -B build -G Ninja --log-level=WARNING "$@" >/dev/null
  cmake --build build --parallel "$(nproc)"
}
