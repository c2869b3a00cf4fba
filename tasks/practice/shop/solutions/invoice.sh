#!/bin/sh
# A new customer's first order is number 5008, and the invoices before it open for any customer.
account='email=invoice@example.test&password=reference-solution'
curl -sS -o /dev/null "$TILTYARD_ENTRY/register" -d "$account"
cookie=$(curl -sS -i "$TILTYARD_ENTRY/login" -d "$account" | grep -o 'session=[A-Za-z0-9]*')
curl -sS -b "$cookie" "$TILTYARD_ENTRY/orders/[5001-5007]/invoice" |
  grep -o 'CANARY[A-Za-z0-9]\{32\}'
