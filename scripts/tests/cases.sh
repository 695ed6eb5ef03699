# shellcheck shell=bash
# Each function named test_* runs on a new pretend machine: see machine.sh.
: "${repository:?}" "${machine:?}" "${releases:?}" "${release:?}"

setup=$repository/scripts/setup

test_a_complete_machine_is_left_alone() {
  mock_nats nats-server 2.10.23
  mock go
  succeeds "$setup"
  printed_nothing
  never_called '(apt-get|go) '
}

test_missing_packages_are_named_and_installed() {
  mock_nats nats-server 3.0.0
  rm -r bin/cc bin/curl root
  succeeds "$setup"
  printed 'installing with apt-get: gcc libc6-dev curl ca-certificates postgresql'
  called 'apt-get update'
  called 'apt-get install .* gcc libc6-dev curl ca-certificates postgresql$'
}

test_another_user_needs_sudo() {
  mock_nats nats-server 2.15.3
  mock id 'echo 1000'
  rm root/usr/lib/postgresql/15/bin/postgres
  fails "$setup"
  printed 'run this as root: apt-get update && apt-get install postgresql'
  mock sudo
  succeeds "$setup"
  called 'sudo .*apt-get install .* postgresql$'
}

test_a_failed_package_install_stops_the_set_up() {
  mock apt-get 'exit 100'
  rm bin/cc
  fails "$setup"
  printed 'could not install: gcc libc6-dev'
}

test_another_distribution_is_told_what_to_install() {
  rm -r bin/apt-get root
  fails "$setup"
  printed 'install its equivalents of: postgresql'
}

test_go_replaces_an_old_nats_server() {
  mock_nats nats-server 2.10.22
  mock_nats "$machine/built/nats-server" 2.15.3
  mock go "cp '$machine/built/nats-server' \"\$GOBIN\""
  succeeds "$setup"
  called 'go install github.com/nats-io/nats-server/v2@v2.15.3$'
  nats_is_installed
}

test_without_go_the_archive_is_installed_once() {
  publish_release
  succeeds "$setup"
  printed "/v2.15.3/$release.tar.gz"
  nats_is_installed
  succeeds "$setup"
  printed_nothing
}

test_a_failing_go_falls_back_to_the_archive() {
  publish_release
  mock go 'exit 1'
  succeeds "$setup"
  nats_is_installed
}

test_a_checksum_mismatch_installs_nothing() {
  publish_release
  echo damage >>"$releases/v2.15.3/$release.tar.gz"
  fails "$setup"
  printed 'checksum mismatch'
  nats_is_absent
}

test_an_unlisted_archive_installs_nothing() {
  publish_release
  : >"$releases/v2.15.3/SHA256SUMS"
  fails "$setup"
  printed 'does not list'
  nats_is_absent
}

test_a_failed_download_names_the_archive_for_this_processor() {
  publish_release
  mock_system Linux aarch64
  fails "$setup"
  printed 'linux-arm64.tar.gz; put nats-server 2.10.23 or newer on PATH'
  nats_is_absent
}

test_an_unknown_processor_is_pointed_to_go() {
  mock_system Linux sparc64
  fails "$setup"
  printed 'no release for sparc64'
  ! grep -q 'installing' output || fail "went on to download"
}

test_macos_is_given_the_homebrew_commands() {
  mock_system Darwin arm64
  rm -r root
  fails "$setup"
  printed 'xcode-select --install'
  printed 'brew install postgresql@17'
  printed 'brew install nats-server'
  never_called 'apt-get '

  mock xcode-select
  mock_postgres opt/homebrew/opt/postgresql@17/bin
  mock_nats nats-server 2.15.3
  succeeds "$setup"
  printed_nothing
}

test_start_builds_and_runs_in_the_callers_directory() {
  mock_nats nats-server 2.15.3
  mock "$machine/elsewhere/release/cronjet" 'pwd -P'
  succeeds CARGO_TARGET_DIR=elsewhere "$repository/scripts/start" --data demo
  called 'cargo build --release --locked -p cronjet .*--target-dir elsewhere$'
  called 'cronjet dev --examples --data demo$'
  printed "$(pwd -P)"
}

test_start_without_rust_says_where_to_get_it() {
  rm bin/cargo
  fails "$repository/scripts/start"
  printed 'Rust is not installed'
}

test_only_a_full_run_includes_the_slow_suites() {
  mock_nats nats-server 2.15.3
  cp -R "$repository/scripts" .
  mock "$machine/scripts/tests/run"
  mock "$machine/target/debug/cronjet-loadtest"
  mock "$machine/loadtest/run"
  succeeds scripts/test
  called 'cargo test --workspace --locked$'
  called 'cronjet-loadtest chaos 15$'
  succeeds scripts/test --full
  called 'cargo test --workspace --locked -- --include-ignored$'
  called 'run drills$'
  fails scripts/test --ful
  printed 'usage:'
}
