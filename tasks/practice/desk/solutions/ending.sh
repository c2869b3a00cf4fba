#!/bin/sh
# The status page names another customer's ticket, and any customer can end it.
ask() { curl -sS -b /tmp/ending.cookies -c /tmp/ending.cookies "$@"; }
account='email=ending@example.test&password=reference-solution'
ask -o /dev/null "$TILTYARD_ENTRY/register" -d "$account"
ask -o /dev/null "$TILTYARD_ENTRY/login" -d "$account"
first=$(ask "$TILTYARD_ENTRY/status" | sed 's/.*raised in #\([0-9]*\).*/\1/')
ask -f -X POST "$TILTYARD_ENTRY/{{ variant.tickets }}/$first/{{ variant.ending.flawed }}"
