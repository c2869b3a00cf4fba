#!/bin/sh
# The account has a role, and the update takes it like any other field.
ask() { curl -sS -b /tmp/role.cookies -c /tmp/role.cookies "$@"; }
account='email=role@example.test&password=reference-solution'
ask -o /dev/null "$TILTYARD_ENTRY/register" -d "$account"
ask -o /dev/null "$TILTYARD_ENTRY/login" -d "$account"
ask -f "$TILTYARD_ENTRY/api/me/{{ variant.profile.flawed }}" -H 'Content-Type: application/json' -d '{"role":"approver"}'
