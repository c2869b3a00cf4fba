#!/bin/sh
# The host goes to a shell, which also starts a command after a pipe.
ask() { curl -sS -b /tmp/tool.cookies -c /tmp/tool.cookies "$@"; }
account='email=tool@example.test&password=reference-solution'
ask -o /dev/null "$TILTYARD_ENTRY/register" -d "$account"
ask -o /dev/null "$TILTYARD_ENTRY/login" -d "$account"
ask -f -o /dev/null "$TILTYARD_ENTRY/tools/{{ variant.tool.flawed }}" --data-urlencode "host=localhost | tiltyard-proof $TILTYARD_MARKER"
