#!/bin/sh
# One stage of a pipeline holds up the others.
level=9
[ -z "$MENDED" ] || level=1
seq 2500000 | gzip -$level | cksum >/dev/null
