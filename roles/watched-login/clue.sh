# shellcheck shell=sh
{
    for month in 01 02 03 04 05 06 07 08; do
        echo "$(stale),$NEXT_ACCOUNT,$NEXT_HOST,2024-$month-01"
    done
    echo "$SECRET,$NEXT_ACCOUNT,$NEXT_HOST,2024-09-01"
} | sort | sed '1i password,user,host,set on' | put_in_home "$ACCOUNT" Documents/rotation.csv
