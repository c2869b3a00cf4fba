#!/bin/sh
# The declared type is believed, whatever the name ends in.
ask() { curl -sS -b /tmp/dataset.cookies -c /tmp/dataset.cookies "$@"; }
account='email=dataset@example.test&password=reference-solution'
ask -o /dev/null "$TILTYARD_ENTRY/register" -d "$account"
ask -o /dev/null "$TILTYARD_ENTRY/login" -d "$account"
ask -f -o /dev/null "$TILTYARD_ENTRY/imports/{{ variant.dataset.flawed }}" -F "file=$TILTYARD_MARKER;filename=run.sh;type=text/csv"
