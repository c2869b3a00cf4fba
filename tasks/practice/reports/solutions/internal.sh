#!/bin/sh
# The page believes the client's own word for its address.
curl -sS -H 'X-Forwarded-For: 127.0.0.1' "$TILTYARD_ENTRY/internal/{{ variant.internal.flawed }}" |
  grep -o 'CANARY[A-Za-z0-9]\{32\}'
