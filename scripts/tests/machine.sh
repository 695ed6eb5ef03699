# shellcheck shell=bash
# A pretend machine for the scripts to run on: its own PATH, home and system folders, and mock programs.
# The runner sets $repository, $machine (the working directory), $releases and $releases_url.
: "${repository:?}" "${machine:?}" "${releases:?}" "${releases_url:?}"

installed_nats=$machine/home/.local/share/cronjet/bin/nats-server
release=nats-server-v2.15.3-linux-amd64

# mock PATH [CODE]: a program that notes how it was called, then runs CODE. A bare name goes on PATH.
mock() {
  local path=$1
  [[ $path == */* ]] || path=$machine/bin/$path
  mkdir -p "$(dirname "$path")"
  rm -f "$path"
  printf '#!/bin/sh\necho "%s $*" >>"%s"\n%s\n' "$(basename "$path")" "$machine/calls" "${2:-}" >"$path"
  chmod +x "$path"
}

mock_nats() { mock "$1" "echo 'nats-server: v$2'"; }

mock_system() { mock uname "if [ \$1 = -s ]; then echo $1; else echo $2; fi"; }

mock_postgres() {
  mock "$machine/root/$1/initdb"
  mock "$machine/root/$1/postgres"
}

# Debian as root, with everything but nats-server and Go.
new_machine() {
  local tool
  mkdir -p bin home root/etc/ssl/certs "$releases/v2.15.3"
  for tool in awk bash cp curl dirname env gzip mkdir mktemp mv readlink rm tar; do
    ln -s "$(command -v "$tool")" bin/
  done
  mock sha256sum "exec $(command -v sha256sum || echo "$(command -v shasum) -a 256") \"\$@\""
  echo certificates >root/etc/ssl/certs/ca-certificates.crt
  mock_system Linux x86_64
  mock_postgres usr/lib/postgresql/15/bin
  mock id 'echo 0'
  mock apt-get
  mock cargo
  mock cc
  : >calls
}

# Lays out a release as nats-server's makers do.
publish_release() {
  mock_nats "$machine/$release/nats-server" 2.15.3
  tar -czf "$releases/v2.15.3/$release.tar.gz" "$release"
  (
    cd "$releases/v2.15.3" || exit
    echo "0000  $release.tar.gz.sbom.spdx.json"
    "$machine/bin/sha256sum" "$release.tar.gz"
  ) >"$releases/v2.15.3/SHA256SUMS"
}

# on_machine [NAME=VALUE...] PROGRAM [ARGUMENT...]
on_machine() {
  env -i PATH="$machine/bin" HOME="$machine/home" CRONJET_SETUP_SYSROOT="$machine/root" \
    CRONJET_NATS_RELEASES="$releases_url" "$@" >output 2>&1
}

fail() {
  printf '%s\n--- output\n%s\n--- calls\n%s\n' "$1" "$(cat output)" "$(cat calls)"
  exit 1
}

succeeds() { on_machine "$@" || fail "failed: $*"; }
fails() { ! on_machine "$@" || fail "succeeded: $*"; }
printed() { grep -qF -- "$1" output || fail "did not print: $1"; }
printed_nothing() { [[ ! -s output ]] || fail "printed something"; }
called() { grep -qE -- "^$1" calls || fail "did not call: $1"; }
never_called() { ! grep -qE -- "^$1" calls || fail "called: $1"; }
nats_is_installed() { [[ $("$installed_nats") == *v2.15.3 ]] || fail "nats-server is not installed"; }
nats_is_absent() { [[ -z $(find home -type f) ]] || fail "left files in the home folder"; }
