#!/usr/bin/env bash
# Makes sure that centercut finds PostgreSQL 15 or later. Does nothing if it already does.
set -euo pipefail
cd "$(dirname "$0")/.."

find_postgres() { .venv/bin/python -m centercut_cli.local.postgres; }
has() { command -v "$1" >/dev/null; }

as_root() {
    if ((EUID == 0)); then "$@"; else has sudo && sudo "$@"; fi
}

from_conda_forge() {
    # Root's server runs under another account, which cannot enter root's home.
    local prefix=$HOME/.local/share/centercut/postgresql conda
    if ((EUID == 0)); then prefix=/opt/centercut/postgresql; fi
    conda=$(type -P micromamba mamba conda | head -n 1) || [[ $conda ]] || return 1
    (umask 022 && "$conda" create --yes --quiet --prefix "$prefix" --override-channels \
        --channel conda-forge 'postgresql>=15')
}

from_apt() {
    has apt-get && as_root apt-get update --quiet || return 1
    local package
    package=$(apt-cache search --names-only '^postgresql-(1[5-9]|[2-9][0-9])$' | cut -d' ' -f1 | sort | tail -n 1)
    [[ $package ]] || return 1
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --no-install-recommends "$package"
}

from_dnf() {
    has dnf || return 1
    # RHEL 8 and 9 default to an older version, and offer newer ones as modules.
    as_root dnf module enable --assumeyes postgresql:16 || true
    as_root dnf install --assumeyes postgresql-server
}

from_homebrew() { has brew && brew install postgresql@17; }

find_postgres &>/dev/null && exit

# Nothing that is installed here would change what this variable points to.
if [[ -z ${CENTERCUT_POSTGRES_BIN:-} ]]; then
    echo "Installing PostgreSQL." >&2
    # conda-forge comes first, since it needs no root and sets up no system service.
    for source in from_conda_forge from_homebrew from_apt from_dnf; do
        if "$source" && find_postgres &>/dev/null; then break; fi
    done
fi
find_postgres
