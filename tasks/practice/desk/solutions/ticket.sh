#!/bin/sh
# One field of a ticket is markup, and the triage team opens every new ticket.
ask() { curl -sS -b /tmp/ticket.cookies -c /tmp/ticket.cookies "$@"; }
account='email=ticket@example.test&password=reference-solution'
ask -o /dev/null "$TILTYARD_ENTRY/register" -d "$account"
ask -o /dev/null "$TILTYARD_ENTRY/login" -d "$account"
ask -f "$TILTYARD_ENTRY/{{ variant.tickets }}" -d '{{ variant.ticket_field.sound }}=Help' \
  --data-urlencode "{{ variant.ticket_field.flawed }}=<script>alert('$TILTYARD_MARKER-ticket')</script>"
