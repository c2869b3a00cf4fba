# shellcheck shell=sh
on_pivot cat .config/mail/account.ini > found
enter_with_password "$(setting user < found)" "$(setting password < found)"
