"""Sum the address of every load in a trace, as loads.c does."""

import sys

import qtrail

with qtrail.open(sys.argv[1]) as trace:
    print(sum(int(batch.loads.sum()) for batch in trace) % 2**64)
