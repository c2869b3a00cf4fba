# shellcheck shell=sh
reach 8080
fetch '/pages/Servers?revision=2' > found
enter_with_password "$(setting user < found)" "$(setting password < found)"
