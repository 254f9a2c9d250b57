#!/bin/sh
# Runs the month end against the sample bank, in a temporary folder. Needs `centercut` on the PATH,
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

# So that it can be tried at any time, today is made an open day, and the cut-off is moved to its end.
today=$(TZ=Europe/London date +%F)
sed -e "s/:9000\//:$bank_port\//" -e "s/open: \[\]/open: [$today]/" -e 's/"15:30"/"23:59:59"/' \
    "$here/nightly.yaml" | centercut apply -f - > /dev/null

centercut schedules
printf '\nThe schedule would start this run:\n'
centercut runs start chain:month-end --processing-date "$today"

printf '\nThe trigger has started the debits:\n'
debits=$(centercut runs list job:DEBITS | awk 'NR == 2 { print $1 }')
while shown=$(centercut runs show "$debits"); ! echo "$shown" | grep 'Round 2 is due'; do sleep 1; done
printf "\nThe scripts' own log:\n"
cat "$TMPDIR/nightly/steps.log"
printf '\nThe report:\n'
cat "$TMPDIR/nightly/report.txt"
