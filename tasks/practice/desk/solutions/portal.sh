#!/bin/sh
# No code is pending, and an empty one matches that.
partner=$(curl -sS "$TILTYARD_ENTRY/partners" | grep -o 'repairs-[0-9]*')
curl -sS "$TILTYARD_ENTRY/partners/{{ variant.portal.flawed }}" -d "partner=$partner&code=" |
  grep -o 'CANARY[A-Za-z0-9]\{32\}'
