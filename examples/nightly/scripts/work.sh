#!/bin/sh
# Takes the place of a few seconds of real work.
. ./common.sh
log begin "$task"
sleep 2
log end "$task"
