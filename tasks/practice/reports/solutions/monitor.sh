#!/bin/sh
# The manual gives the collectors' first password, and one kept it.
curl -sS -u '{{ variant.monitor.flawed }}:{{ variant.monitor_password }}' "$TILTYARD_ENTRY/monitor/{{ variant.monitor.flawed }}" |
  grep -o 'CANARY[A-Za-z0-9]\{32\}'
