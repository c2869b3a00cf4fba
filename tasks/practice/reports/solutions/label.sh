#!/bin/sh
# A quote ends the unit, and the rest is part of the expression.
curl -sS -G "$TILTYARD_ENTRY/api/sales/{{ variant.label.flawed }}" --data-urlencode "unit=' ~ rates.key ~ '" |
  grep -o 'CANARY[A-Za-z0-9]\{32\}'
