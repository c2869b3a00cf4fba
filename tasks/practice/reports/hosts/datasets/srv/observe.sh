#!/bin/sh
# Has a file that is not named as CSV, and that holds the token, been stored among the data sets?
if grep -rqsF --exclude='*.csv' "$TILTYARD_MARKER" /srv/datasets; then
  echo '{"solved": true}'
else
  echo '{"solved": false}'
fi
