# shellcheck shell=sh
echo 'df > /var/tmp/disk-usage' | put /etc/maintenance/disk-usage.sh
echo 'uptime > /var/tmp/load' | put /etc/maintenance/load.sh 644 "$ACCOUNT"
schedule maintenance root /etc/maintenance
