# shellcheck shell=sh
private_key | put_in_home "$ACCOUNT" ".ssh/id_$NEXT_HOST"
echo "scp -i ~/.ssh/id_$NEXT_HOST report.csv $NEXT_ACCOUNT@$NEXT_HOST:" | put_in_home "$ACCOUNT" .bash_history
