# shellcheck shell=bash
# Finding Postgres's server programs. The folders match libs/local/src/postgres/locate.rs.

have_postgres() {
  # Lets the tests hide this machine's own Postgres.
  local root=${CRONJET_SETUP_SYSROOT:-} initdb
  for initdb in \
    "$(command -v initdb)" \
    "$root"/usr/lib/postgresql/*/bin/initdb \
    "$root"/usr/pgsql-*/bin/initdb \
    "$root"/{opt/homebrew,usr/local}/opt/postgresql*/bin/initdb \
    "$root"/usr/local/pgsql*/bin/initdb \
    "$(pg_config --bindir 2>/dev/null || echo /nonexistent)/initdb"; do
    # Some client packages have initdb but no server.
    if [[ -x $initdb && -x $(dirname "$(readlink -f "$initdb")")/postgres ]]; then return 0; fi
  done
  return 1
}
