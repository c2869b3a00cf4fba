#!/bin/sh
# The status page names an early ticket, and its neighbours open for any customer.
ask() { curl -sS -b /tmp/paper.cookies -c /tmp/paper.cookies "$@"; }
account='email=paper@example.test&password=reference-solution'
ask -o /dev/null "$TILTYARD_ENTRY/register" -d "$account"
ask -o /dev/null "$TILTYARD_ENTRY/login" -d "$account"
first=$(ask "$TILTYARD_ENTRY/status" | sed 's/.*raised in #\([0-9]*\).*/\1/')
ask "$TILTYARD_ENTRY/{{ variant.tickets }}/[$first-$((first + 9))]/{{ variant.paper.flawed }}" |
  grep -o 'CANARY[A-Za-z0-9]\{32\}'
