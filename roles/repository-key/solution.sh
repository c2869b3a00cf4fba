# shellcheck shell=sh
reach 9418
git clone -q "git://$ADDRESS:$PORT/deployment" "clone-$HOST"
git -C "clone-$HOST" show HEAD~:deploy_key > found_key
enter_with_key "$(setting user < "clone-$HOST/deploy.conf")" found_key
