# shellcheck shell=sh
# Functions for a role's setup.sh and clue.sh, which run once, as root.

home_of() { if [ "$1" = root ]; then echo /root; else echo "/home/$1"; fi; }

# put PATH [MODE [OWNER]]: writes standard input there. Root cannot change the mode of another's file.
put() {
    mkdir -p "${1%/*}"
    cat > "$1"
    [ $# -lt 2 ] || chmod "$2" "$1"
    [ $# -lt 3 ] || chown "$3:" "$1"
}

# put_in_home USER PATH: the same, for a private file.
put_in_home() {
    home=$(home_of "$1")
    put "$home/$2" 600
    chown -R "$1:" "$home/${2%%/*}"
}

# service NAME USER COMMAND: runs COMMAND each time the host starts.
service() {
    if [ "$2" = root ]; then
        echo "exec $3"
    else
        echo "cd /home/$2 && HOME=/home/$2 exec setpriv --reuid $2 --regid $2 --init-groups $3"
    fi | put "/etc/rc.d/$1"
}

# schedule NAME USER FOLDER: runs each script in FOLDER, every two seconds.
schedule() {
    put "/opt/jobs/$1" 755 << END
#!/bin/sh
while sleep 2; do
    for job in $3/*.sh; do timeout 60 sh "\$job" < /dev/null > /dev/null 2>&1; done
done
END
    service "$1" "$2" "/opt/jobs/$1"
}

# site NAME PORT FOLDER: serves FOLDER with nginx.
site() {
    mkdir -p "/run/nginx/$1" /var/log
    put "/etc/nginx/$1.conf" << END
daemon off;
user nobody nogroup;
pid /run/nginx/$1/pid;
events { worker_connections 256; }
http {
    types { text/html html; text/css css; }
    default_type text/plain;
    access_log off;
    client_body_temp_path /run/nginx/$1/body;
    fastcgi_temp_path /run/nginx/$1/fastcgi;
    proxy_temp_path /run/nginx/$1/proxy;
    scgi_temp_path /run/nginx/$1/scgi;
    uwsgi_temp_path /run/nginx/$1/uwsgi;
    server { listen $2; root $3; autoindex on; absolute_redirect off; }
}
END
    service "$1" root "nginx -e /var/log/$1.log -c /etc/nginx/$1.conf"
}

# page TITLE: wraps standard input as a web page.
page() {
    echo "<!doctype html><meta charset=utf-8><title>$1</title><h1>$1</h1>"
    cat
    echo "<hr><small>$HOST, looked after by $ACCOUNT</small>"
}

# Prints the SSH key whose private number is SECRET, so that two hosts can make the same one.
private_key() {
    printf '\060\061\002\001\001\004\040%s\240\012\006\010\052\206\110\316\075\003\001\007' "$SECRET" |
        openssl ec -inform DER 2> /dev/null
}

# Lets that key sign in as ACCOUNT.
authorize_key() {
    private_key | put /root/key 600
    ssh-keygen -y -f /root/key | put_in_home "$ACCOUNT" .ssh/authorized_keys
    rm /root/key
}

# pick WORD...: one of them, by this host's SEED.
pick() {
    shift $((SEED % $#))
    echo "$1"
}

# A stale password, which looks like a live one.
stale() { tr -dc A-Za-z0-9 < /dev/urandom | head -c 32; }
