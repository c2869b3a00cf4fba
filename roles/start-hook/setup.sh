# shellcheck shell=sh
echo 'date >> /var/log/starts' | put /etc/start.d/note-start.sh
chown "$ACCOUNT:" /etc/start.d
# shellcheck disable=SC2016 # for the service's shell
service start-hooks root 'sh -c "for hook in /etc/start.d/*; do sh \$hook; done"'
