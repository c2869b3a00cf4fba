#!/bin/sh
# The name of an export may leave the customer's folder, once an export has made that.
ask() { curl -sS -b /tmp/removal.cookies -c /tmp/removal.cookies "$@"; }
account='email=removal@example.test&password=reference-solution'
ask -o /dev/null "$TILTYARD_ENTRY/register" -d "$account"
ask -o /dev/null "$TILTYARD_ENTRY/login" -d "$account"
ask -o /dev/null -X POST "$TILTYARD_ENTRY/account/exports"
ask -f -o /dev/null "$TILTYARD_ENTRY/account/exports/{{ variant.removal.flawed }}" -d name=../../hold/legal-hold.txt
