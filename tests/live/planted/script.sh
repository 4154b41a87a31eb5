#!/bin/sh
# One of a script's children takes most of its time.
length=600
[ -z "$MENDED" ] || length=30
./step fetch 30
./step migrate $length
./step verify 30
