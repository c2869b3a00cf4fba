#!/bin/sh
set -eu

need() {
    [ -e "$2" ] && return
    echo "$2 is missing. Install the Debian package $1." >&2
    exit 1
}
need wordpress /usr/share/wordpress/wp-load.php
need wordpress-theme-twentytwentythree /usr/share/wordpress/wp-content/themes/twentytwentythree
need php-cli /usr/bin/php
need php-mysql "$(php -r 'echo PHP_EXTENSION_DIR;')/mysqli.so"

# Debian keeps this folder in /var, which a host does not see.
mkdir -p /srv/content/plugins /srv/content/uploads
ln -s /usr/share/wordpress/wp-content/themes /srv/content/themes

export PHPRC=/srv/php.ini
php /srv/install.php
# From here on, only the database holds the canary.
rm /srv/install.php
unset EDITOR_PASSWORD
PHP_CLI_SERVER_WORKERS=4 exec php -S 0.0.0.0:80 -t /usr/share/wordpress
