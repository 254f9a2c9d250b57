#!/bin/sh
# Runs when the chain fails. A real one would call your paging service.
. ./common.sh
log "the nightly chain failed; see: centercut runs list chain:nightly"
