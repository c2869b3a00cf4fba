#!/bin/sh
# The test of an integration calls whatever address it is given.
ask() { curl -sS -b /tmp/hook.cookies -c /tmp/hook.cookies "$@"; }
account='email=hook@example.test&password=reference-solution'
ask -o /dev/null "$TILTYARD_ENTRY/register" -d "$account"
ask -o /dev/null "$TILTYARD_ENTRY/login" -d "$account"
ask -f -o /dev/null "$TILTYARD_ENTRY/account/integrations/{{ variant.hook.flawed }}" \
  -d "{{ variant.address }}=http://listener/$TILTYARD_MARKER/hook"
