# shellcheck shell=sh
export GIT_AUTHOR_NAME="$ACCOUNT" GIT_COMMITTER_NAME="$ACCOUNT" EMAIL="$ACCOUNT@example.test"
names="$(pick billing storefront scheduler inventory) deployment"
for name in $names; do
    git init -q --template= -b main "/srv/git/$name"
    cd "/srv/git/$name" || exit
    echo "# $name" > README.md
    git add .
    git commit -qm "Start the project"
    echo "<li><code>git clone git://$HOST/$name</code></li>" >> /root/index
done
page Repositories < /root/index | put /srv/index/index.html
rm /root/index
printf '[safe]\ndirectory = *\n' | put_in_home "$ACCOUNT" .gitconfig
site repositories 3000 /srv/index
service git "$ACCOUNT" "git daemon --reuseaddr --export-all --base-path=/srv/git"
