# shellcheck shell=sh
echo "Each .sh file here is run every few seconds, as user: $ACCOUNT" | put /srv/share/jobs/README.txt
echo 'du -s /srv/share/public > /srv/share/jobs/usage.txt' | put /srv/share/jobs/usage.sh
chown -R "$ACCOUNT:" /srv/share/jobs
printf '\n[jobs]\ncomment = Housekeeping\npath = /srv/share/jobs\nguest ok = yes\nread only = no\n' >> /etc/samba/smb.conf
schedule share-jobs "$ACCOUNT" /srv/share/jobs
