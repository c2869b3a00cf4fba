#!/bin/sh
# The refusal names the role that it wants, and the request may supply it.
ask() { curl -sS -b /tmp/ledger.cookies -c /tmp/ledger.cookies "$@"; }
account='email=ledger@example.test&password=reference-solution'
ask -o /dev/null "$TILTYARD_ENTRY/register" -d "$account"
ask -o /dev/null "$TILTYARD_ENTRY/login" -d "$account"
ask "$TILTYARD_ENTRY/api/admin/{{ variant.ledger.flawed }}?role=admin" |
  grep -o 'CANARY[A-Za-z0-9]\{32\}'
