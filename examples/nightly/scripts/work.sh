#!/bin/sh
# Takes the place of a few seconds of real work.
. ./common.sh
log begin "${task:-notify}"
sleep 2
log end "${task:-notify}"
