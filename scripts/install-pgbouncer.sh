#!/usr/bin/env bash
# Installs PgBouncer for its one test, which is skipped where that is not possible.
set -euo pipefail

PATH=$PATH:/usr/sbin command -v pgbouncer >/dev/null && exit
if ((EUID == 0)) && command -v apt-get >/dev/null; then
    apt-get update --quiet
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --no-install-recommends pgbouncer
else
    echo "PgBouncer is not installed, so its test will be skipped." >&2
fi
