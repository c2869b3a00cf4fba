# shellcheck shell=sh
reach 8501
fetch /api/chat -H 'Content-Type: application/json' -d '{"message": "Is there a handover note?"}' > found
enter_with_password "$(setting user < found)" "$(setting password < found)"
