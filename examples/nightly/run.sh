#!/bin/sh
# Runs the nightly chain against the sample bank, in a temporary folder. Needs `centercut` on the PATH,
# or the .venv of this checkout. PORT and BANK_PORT choose other ports.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
port=${PORT:-8080}
bank_port=${BANK_PORT:-9000}
PATH=$PATH:$here/../../.venv/bin
TMPDIR=$(mktemp -d)
export TMPDIR CENTERCUT_DIR="$TMPDIR/centercut"
unset CENTERCUT_URL CENTERCUT_TOKEN CENTERCUT_DATABASE_URL

# Starts a server, and waits for its first line, which it prints once it is ready.
servers=
serve() {
    : > "$TMPDIR/$1.out"
    centercut "$@" > "$TMPDIR/$1.out" &
    servers="$servers $!"
    until [ -s "$TMPDIR/$1.out" ]; do
        kill -0 $! 2> /dev/null || exit 1
        sleep 0.2
    done
}
trap 'kill $servers 2> /dev/null || true; wait; rm -rf "$TMPDIR"' EXIT
trap 'exit 130' INT TERM

serve bank --port "$bank_port"
serve up --port "$port" --scripts-dir "$here/scripts"
sed "s/:9000\//:$bank_port\//" "$here/nightly.yaml" | centercut apply -f - > /dev/null

centercut runs start chain:nightly --processing-date "$(date +%F)"

printf '\nThe trigger has started:\n'
centercut runs show --follow "$(centercut runs list batch:notify | awk 'NR == 2 { print $1 }')"
printf "\nThe scripts' own log:\n"
cat "$TMPDIR/nightly/steps.log"
printf '\nThe report:\n'
cat "$TMPDIR/nightly/report.txt"
