# shellcheck shell=bash
# Finding and installing nats-server. The floor and the folders match libs/local/src/nats/locate.rs.

NATS_OLDEST=2.10.23
NATS_VERSION=v2.15.3
NATS_INSTALL_DIR=$HOME/.local/share/cronjet/bin
NATS_RELEASES=${CRONJET_NATS_RELEASES:-https://github.com/nats-io/nats-server/releases/download}

is_usable_nats() {
  local banner major minor patch pattern='v([0-9]+)\.([0-9]+)\.([0-9]+)'
  banner=$("$1" --version 2>/dev/null) && [[ $banner =~ $pattern ]] || return 1
  IFS=. read -r major minor patch <<<"$NATS_OLDEST"
  (((BASH_REMATCH[1] * 1000 + BASH_REMATCH[2]) * 1000 + BASH_REMATCH[3] >= (major * 1000 + minor) * 1000 + patch))
}

have_nats() {
  local dirs dir
  IFS=: read -ra dirs <<<"$PATH"
  for dir in "${dirs[@]}" "$NATS_INSTALL_DIR" "$HOME/go/bin"; do
    if is_usable_nats "$dir/nats-server"; then return 0; fi
  done
  return 1
}

# A subshell, so that the trap is its own.
install_nats() (
  mkdir -p "$NATS_INSTALL_DIR"
  # Beside the destination, so that the program appears whole or not at all.
  staging=$(mktemp -d "$NATS_INSTALL_DIR/staging.XXXXXX")
  trap 'rm -rf "$staging"' EXIT
  build_nats "$staging" || download_nats "$staging"
  is_usable_nats "$staging/nats-server" || die "the new nats-server does not run on this machine"
  mv -f "$staging/nats-server" "$NATS_INSTALL_DIR/nats-server"
  say "installed $NATS_INSTALL_DIR/nats-server"
)

build_nats() {
  have go || return 1
  say "installing nats-server $NATS_VERSION with go install, which takes a minute or two"
  GOBIN=$1 go install "github.com/nats-io/nats-server/v2@$NATS_VERSION" >&2 && return
  say "go install failed, perhaps because this Go is too old; using the release archive instead"
  return 1
}

download_nats() {
  local staging=$1 release url expected actual
  release=nats-server-$NATS_VERSION-linux-$(release_architecture)
  url=$NATS_RELEASES/$NATS_VERSION/$release.tar.gz
  say "installing nats-server $NATS_VERSION from $url"
  fetch "$NATS_RELEASES/$NATS_VERSION/SHA256SUMS" "$staging/SHA256SUMS"
  fetch "$url" "$staging/archive"

  expected=$(awk -v name="$release.tar.gz" '$2 == name { print $1 }' "$staging/SHA256SUMS")
  [[ $expected ]] || die "the published SHA256SUMS does not list $release.tar.gz; nats-server was not installed"
  actual=$(sha256sum <"$staging/archive" | awk '{ print $1 }')
  [[ $actual == "$expected" ]] ||
    die "checksum mismatch: $release.tar.gz has $actual, but $expected is published; nats-server was not installed"
  tar -xzf "$staging/archive" -C "$staging" --no-same-owner --strip-components=1 "$release/nats-server"
}

release_architecture() {
  case $(uname -m) in
    x86_64) echo amd64 ;;
    aarch64 | arm64) echo arm64 ;;
    armv6*) echo arm6 ;;
    armv7* | armv8l) echo arm7 ;;
    i?86) echo 386 ;;
    loongarch64) echo loong64 ;;
    ppc64le | riscv64 | s390x) uname -m ;;
    *) die "nats-server has no release for $(uname -m); install Go, and run this again" ;;
  esac
}

fetch() {
  curl --fail --silent --show-error --location --proto-redir =https --retry 2 --connect-timeout 20 --output "$2" "$1" ||
    die "cannot download $1; put nats-server $NATS_OLDEST or newer on PATH, or set CRONJET_NATS_RELEASES to a mirror"
}
