#!/bin/sh
# The file's name may leave the ticket's folder.
ask() { curl -sS -b /tmp/upload.cookies -c /tmp/upload.cookies "$@"; }
account='email=upload@example.test&password=reference-solution'
ask -o /dev/null "$TILTYARD_ENTRY/register" -d "$account"
ask -o /dev/null "$TILTYARD_ENTRY/login" -d "$account"
ticket=$(ask -w '%{redirect_url}' "$TILTYARD_ENTRY/{{ variant.tickets }}" \
  -d '{{ variant.ticket_field.flawed }}=Help&{{ variant.ticket_field.sound }}=Help')
ask -f -o /dev/null "$ticket/{{ variant.upload.flawed }}" -F "file=$TILTYARD_MARKER;filename=../../hooks/upload.txt"
