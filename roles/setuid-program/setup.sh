# shellcheck shell=sh
put /opt/backup/copy 4755 < "$(command -v cp)"
echo "Use ./copy to back up files that belong to other users." | put /opt/backup/README
