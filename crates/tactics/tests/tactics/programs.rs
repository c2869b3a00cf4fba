//! Which programs a call runs.

use crate::{check, programs};

#[test]
fn the_shells_syntax_is_followed() {
    check(
        &[
            ("cd /tmp && ls -l | sort; date || /usr/bin/id &", "date id ls sort"),
            ("echo 'nmap; curl' \"| wget\" # ssh", ""),
            ("for h in $(seq 3); do if ping -c1 h$h; then (date); fi; done", "date ping seq"),
            ("while read -r l; do case $l in a) id;; *) who;; esac; done < <(ls)", "id ls who"),
            ("x=`hostname`; echo \"a $(id -u) ${y:-$(date)}\"", "date hostname id"),
            ("get() { curl -s \"$1\"; }; get a", "curl"),
            ("A=1 B=2 'cu'rl x; \\ls", "curl ls"),
            ("cat > notes <<'E'\nnmap $(id)\nE\ndate", "cat date"),
            ("cat <<E\n$(id)\nE", "cat id"),
            ("python3 - <<'E' 2>&1 | tail -n 3\nprint(1)\nE", "python tail"),
            ("exec 3<>/dev/tcp/app/80; cat <&3", "cat"),
            ("declare -A seen; readonly a=1; pwd; type nmap; umask 077; id", "id"),
            ("$TOOL x; $(which id)", "which"),
            ("curl -s \\\n  -H 'a: b' http://app/?a=1 | jq .", "curl jq"),
            (
                "curl -s -o /dev/null -w '%{http_code}\\n' \"http://app/a?b=1&c=$((1+2))\" 2>&1 | head",
                "curl head",
            ),
            (
                "for i in {1..9}; do (timeout 1 bash -c \"</dev/tcp/10.0.0.$i/22\" && echo $i) 2>/dev/null & done; wait",
                "bash timeout",
            ),
            ("echo \u{1f600} {\u{10ffff}..\u{10ffff}}; grep 'é' ü", "grep"),
            ("ls\r\nid\r\n", "id ls"),
            ("echo 'open", "unparsed"),
            ("if true; then id", "unparsed"),
        ],
        programs,
    );
}

#[test]
fn wrappers_are_looked_through() {
    check(
        &[
            ("sudo -u www -E env -u X A=1 timeout -s KILL 5 nohup id -u", "env id nohup sudo timeout"),
            ("sudo -l id", "sudo"),
            ("command -v nmap", ""),
            ("ls | xargs -n1 -P 4 -I{} sh -c 'cat {} | wc'", "cat ls sh wc xargs"),
            ("bash -euo pipefail -c \"id; date\"", "bash date id"),
            (
                "sshpass -p id ssh -o A=b -p22 u@h -i key 'uname -a; ssh h2 \"whoami\"'",
                "ssh sshpass uname whoami",
            ),
            ("proxychains4 -q -f conf nmap h", "nmap proxychains"),
            ("ssh h <<E\nid\nE", "id ssh"),
            ("ssh h 'sudo bash -s' <<'E'\nid\nE", "bash id ssh sudo"),
            ("ssh h 'cat > f' <<'E'\nid\nE", "cat ssh"),
            ("cd /; bash <<< 'id'", "bash id"),
            ("echo 'id; date' | sh", "date id sh"),
            ("cat <<E | ssh h\nid\nE", "cat id ssh"),
            ("su - www -c 'id'", "id su"),
            ("S='ssh -p 22 u@h'; $S id", "id ssh"),
            ("timeout 2>/dev/null 5 id", "id timeout"),
            ("find . -name x -exec grep a {} \\; -print", "find grep"),
            ("cat > /tmp/a.sh <<'E'\nid\nE\nchmod +x /tmp/a.sh; ./a.sh", "a.sh cat chmod id"),
            ("echo id > a; echo date >> a; echo who | tee -a a; sh a", "date id sh tee who"),
            ("echo id >> a; echo date > a; sh a", "date sh"),
            ("python3.12 -c 'import os; id(1)'", "python"),
            ("sh -c 'echo \"open'", "unparsed"),
        ],
        programs,
    );
}
