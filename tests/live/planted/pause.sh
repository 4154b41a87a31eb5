#!/bin/sh
# A script gives a service a fixed time to start.
./step start 20
[ -n "$MENDED" ] || sleep 0.7
./step check 20
