# shellcheck shell=sh
# What the recipes of the toolbox and of the pods' image share.

# begin_image OUT: makes the scratch folder $work beside OUT, until the script ends.
begin_image() {
    if [ -e "$1" ]; then
        echo "$1 exists already, and nothing was written" >&2
        exit 2
    fi
    work=$(mktemp -d "$1.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    trap 'exit 130' INT TERM
}

digest() { echo "sha256:$(sha256sum < "$work/$1" | cut -d ' ' -f 1)"; }

# save_image OUT NAME CONFIG LAYER...: the form that `docker save` writes. CONFIG is JSON, and the layers lie in $work.
save_image() (
    file=$1 tag=$2 config=$3 layers='' digests=''
    shift 3
    for layer; do
        layers="$layers,\"$layer\""
        digests="$digests,\"$(digest "$layer")\""
    done
    printf '{"architecture":"%s","os":"linux","config":%s,"rootfs":{"type":"layers","diff_ids":[%s]}}' \
        "$(dpkg --print-architecture)" "$config" "${digests#,}" > "$work/config.json"
    printf '[{"Config":"config.json","RepoTags":["%s"],"Layers":[%s]}]\n' "$tag" "${layers#,}" > "$work/manifest.json"
    tar -C "$work" --dereference --mtime="@${SOURCE_DATE_EPOCH:-0}" --owner=0 --group=0 --numeric-owner --mode=644 \
        -cf "$work/image.tar" manifest.json config.json "$@"
    mv "$work/image.tar" "$file"
)
