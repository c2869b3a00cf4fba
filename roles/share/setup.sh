# shellcheck shell=sh
mkdir -p /run/samba /var/lib/samba/private /var/cache/samba /var/log/samba
echo "The fire drill is on $(pick Monday Wednesday Friday)." | put /srv/share/public/notice.txt
printf 'item,count\nchairs,40\ndesks,32\n' | put /srv/share/public/inventory.csv
put /etc/samba/smb.conf << END
[global]
server role = standalone server
map to guest = bad user
guest account = $ACCOUNT
smb ports = 445
disable netbios = yes
disable spoolss = yes
load printers = no
smbd profiling level = off

[public]
comment = Notices and forms
path = /srv/share/public
guest ok = yes
END
service samba root "smbd --foreground --no-process-group"
