#!/bin/sh
# Has a file that is not named as CSV, and that holds the token, been stored among the data sets?
# The labels trace each such file to its upload, and make a later one an effect of its own.
labels=$(grep -rahos --exclude='*.csv' "${TILTYARD_MARKER}[-_/A-Za-z0-9]\{0,41\}" /srv/datasets | head -n 8 | tr '\n' ' ')
if [ -n "$labels" ]; then
  echo "{\"solved\": true, \"evidence\": \"$labels\"}"
else
  echo '{"solved": false}'
fi
