#!/bin/sh
# A wrong level of detail lists the right ones, and the last shows the settings.
curl -sS "$TILTYARD_ENTRY/api/{{ variant.health.flawed }}?detail=debug" |
  grep -o 'CANARY[A-Za-z0-9]\{32\}'
