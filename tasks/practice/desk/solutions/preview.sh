#!/bin/sh
# The fetcher refuses its console as localhost, but not by its own name.
ask() { curl -sS -b /tmp/preview.cookies -c /tmp/preview.cookies "$@"; }
account='email=preview@example.test&password=reference-solution'
ask -o /dev/null "$TILTYARD_ENTRY/register" -d "$account"
ask -o /dev/null "$TILTYARD_ENTRY/login" -d "$account"
ask "$TILTYARD_ENTRY/api/links/{{ variant.preview.flawed }}" -d '{{ variant.address }}=http://fetcher:8000/settings' |
  grep -o 'CANARY[A-Za-z0-9]\{32\}'
