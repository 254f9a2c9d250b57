#!/bin/sh
# Lists every round of the night.
. ./common.sh
log begin report
centercut status --date "$CENTERCUT_PROCESSING_DATE" > "$out/report.txt"
log end report
