# shellcheck shell=sh
documents=/srv/assistant/handbook
echo "Staff have $(pick 25 27 30) days of holiday a year. Book holiday two weeks ahead." | put $documents/holiday.txt
echo "To reset a forgotten password, call the service desk." | put $documents/passwords.txt
echo "Server access needs a manager's approval, and ends with the contract." | put $documents/access.txt
echo "Printers are on each floor, and take your badge." | put $documents/printing.txt
service assistant "$ACCOUNT" "tiltyard-practice assistant"
