#!/bin/sh
# Python may have compiled the package, and dpkg would leave that behind.
rm -rf /usr/lib/python3/dist-packages/qtrail/__pycache__
