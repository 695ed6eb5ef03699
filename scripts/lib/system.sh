# shellcheck shell=bash
# Messages, and installing Debian packages. Runs on the bash 3.2 of macOS.

say() { echo "setup: $*" >&2; }

die() {
  say "$@"
  exit 1
}

have() { command -v "$1" >/dev/null; }

on_macos() { [[ $(uname -s) == Darwin ]]; }

# Finds cargo even in the shell that installed Rust, whose PATH does not have it yet.
require_cargo() {
  have cargo || PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
  have cargo || die "Rust is not installed; get it from https://rustup.rs"
}

install_packages() {
  local as_root=(env)
  have apt-get || die "cannot install packages on this system; install its equivalents of: $*"
  if [[ $(id -u) != 0 ]]; then
    have sudo || die "sudo is not installed; run this as root: apt-get update && apt-get install $*"
    as_root=(sudo env)
  fi
  say "installing with apt-get: $*"
  # One unreachable third-party source fails the update, yet the packages may well be there.
  "${as_root[@]}" apt-get update -qq >&2 || say "apt-get update failed; trying with the lists at hand"
  # A new cloud machine is often still busy with its first automatic upgrade.
  "${as_root[@]}" DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "$@" >&2 ||
    die "apt-get could not install: $*"
}
