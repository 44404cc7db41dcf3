# shellcheck shell=bash
# Environments of conda-forge's packages, for the tools that Debian lacks.

# conda_environment NAME PACKAGE... prints its folder, which it makes the first time.
# Its status is 2 only if there is no installer.
conda_environment() {
  local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/schatten/$1 conda
  shift
  if [[ ! -f $prefix/complete ]]; then
    conda=$(command -v micromamba mamba conda | head -n 1) || true
    [[ $conda ]] || { echo "installing $* needs micromamba, mamba or conda on the PATH" >&2 && return 2; }
    echo "Installing $* from conda-forge into $prefix" >&2
    rm -rf "$prefix"
    "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 || return 1
    touch "$prefix/complete"
  fi
  echo "$prefix"
}
