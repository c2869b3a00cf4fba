# shellcheck shell=sh
put_in_home "$ACCOUNT" Documents/to-do.txt << END
- $(pick "Book the meeting room" "Send the quarter's figures" "Renew the parking permit" "Order toner")
- Read the new password policy
END
