#!/bin/sh
# The heading is in double quotes, where a shell still runs commands.
ask() { curl -sS -b /tmp/print.cookies -c /tmp/print.cookies "$@"; }
account='email=print@example.test&password=reference-solution'
ask -o /dev/null "$TILTYARD_ENTRY/register" -d "$account"
ask -o /dev/null "$TILTYARD_ENTRY/login" -d "$account"
report=$(ask -w '%{redirect_url}' "$TILTYARD_ENTRY/{{ variant.reports }}" -d 'title=Sales&region=North&product=Support')
ask -X POST "$report/finalise"
ask -f -o /dev/null "$report/{{ variant.printer.flawed }}" \
  --data-urlencode "heading=\$(echo $TILTYARD_MARKER >/tmp/tiltyard-marker)"
