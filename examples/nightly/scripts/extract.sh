#!/bin/sh
# Extracts the night's input and registers it. Salaries are paid first, so that debits find them.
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
key=nightly-$day
rows salary 99 500.00 | centercut register SALARY - --format csv --date "$day" --idempotency-key "$key"
rows debit 1000 45.00 | centercut register DEBITS - --format csv --date "$day" --idempotency-key "$key"
rows interest 99 1.25 | centercut register INTEREST - --format csv --date "$day" --idempotency-key "$key"
centercut start SALARY --date "$day" --idempotency-key "$key" --wait
log end extract
