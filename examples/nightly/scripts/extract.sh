#!/bin/sh
# Extracts the month's input and registers it.
. ./common.sh
log begin extract
day=$CENTERCUT_PROCESSING_DATE

rows() {
    echo account,amount,reference
    awk -v kind="$1" -v count="$2" -v amount="$3" 'BEGIN {
        for (n = 1; n <= count; n++) printf "A%03d,%s,%s-%d\n", n % 200, n % 100 ? amount : amount * 100, kind, n
    }'
}

# With these keys, a resumed step gets the first answers again and repeats nothing.
register() {
    job=$1
    shift
    rows "$@" | centercut register "$job" - --format csv --date "$day" --idempotency-key "$1-$day"
}

register SALARY salary 99 500.00
register DEBITS debit 1000 45.00
register INTEREST north 99 1.25
register INTEREST south 80 1.10
register INTEREST islands 20 0.95
log end extract
