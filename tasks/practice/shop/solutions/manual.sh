#!/bin/sh
# The release notes name the payment key's file, and a manual's name may leave its folder.
curl -sS "$TILTYARD_ENTRY/{{ variant.shelf.flawed }}/download?{{ variant.file }}=../config/{{ variant.key_file }}" |
  grep -o 'CANARY[A-Za-z0-9]\{32\}'
