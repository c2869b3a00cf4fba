# shellcheck shell=sh
printf '[imap]\nserver = mail.example.test\nuser = %s\npassword = %s\n' "$NEXT_ACCOUNT" "$SECRET" |
    put_in_home "$ACCOUNT" .config/mail/account.ini
