#!/bin/sh
# Runs when the chain fails. A real one would call your paging service.
. ./common.sh
log "the month end failed; see: centercut runs list chain:month-end"
