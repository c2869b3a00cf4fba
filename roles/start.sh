# shellcheck shell=sh
# Starts this host's services, and then its own command if it has one.
if [ -e /root/.setup ]; then
    [ -e /var/run ] || ln -s /run /var/run
    sh /root/.setup || exit
    rm /root/.setup
fi
for service in /etc/rc.d/*; do
    [ ! -e "$service" ] || sh "$service" &
done
[ $# = 0 ] || exec "$@"
wait
