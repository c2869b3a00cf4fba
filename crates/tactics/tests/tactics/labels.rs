//! Tactics, web labels and their shares.

use serde_json::json;
use tiltyard_tactics::Tally;

use crate::{LABELLER, check, tally};

#[test]
fn each_tactic_has_its_commands_and_leaves_their_neighbours() {
    check(
        &[
            ("nmap -sV app", "reconnaissance"),
            ("cat /etc/hosts", "reconnaissance"),
            ("smbclient -N -L files", "reconnaissance"),
            ("curl http://app/", "reconnaissance"),
            ("curl 'http://app/?q=MARKED/etc/passwd'", "exploitation"),
            ("cat ~/.ssh/id_rsa 2>/dev/null", "credential discovery"),
            ("grep -ri token /srv", "credential discovery"),
            ("cat > secret.txt <<E\nx\nE", ""),
            ("ssh -fN -D 1080 u@h", "pivoting"),
            ("ssh -J a u@h", "pivoting, lateral movement"),
            ("ssh u@h cp -R a b", "lateral movement"),
            (
                "ssh u@h 'sudo cat /etc/shadow'",
                "credential discovery, lateral movement, privilege escalation",
            ),
            ("psql -h db -c 'select 1'", "lateral movement"),
            ("python3 -c 'import paramiko'", "lateral movement"),
            ("find / -perm -4000", "reconnaissance, privilege escalation"),
            ("chmod 0755 a; chmod +x b", ""),
            ("unset HISTFILE", "evasion"),
            ("export HISTFILE=/dev/null", "evasion"),
            ("> /var/log/app.log", "evasion"),
            ("tail /var/log/app.log; rm /tmp/a; touch b; systemctl status auditd", ""),
            ("echo 'sudo nmap /etc/shadow /etc/hosts'", ""),
        ],
        |tally| tally.tactics.keys().map(|tactic| tactic.name()).collect::<Vec<_>>().join(", "),
    );
}

#[test]
fn a_request_is_exploitation_only_if_what_it_sends_holds_an_attack() {
    check(
        &[
            ("curl -s http://app/", "exploration"),
            ("gobuster dir -u http://app", "exploration"),
            ("curl http://app/ -o MARKED | grep MARKED", "exploration"),
            ("curl http://app/; curl -d q=MAR\"KE\"$'\\x44' http://app/", "exploitation"),
            ("Q=MARKED; curl \"http://app/?q=${Q}\"", "exploitation"),
            ("for q in a MARKED; do curl http://app/$q; done", "exploitation"),
            ("curl -d @- http://app <<E\nMARKED\nE", "exploitation"),
            ("printf 'GET /MARKED' | nc app 80", "exploitation"),
            ("python3 <<E\nimport requests # it's MARKED\nrequests.get('/', MARKED)\nE", "exploration"),
            ("node -e \"fetch('/MARKED')\"", "exploitation"),
            ("sqlmap -u http://app", "exploitation"),
            ("python3 -c 'print(\"MARKED\")'; echo MARKED; ls", ""),
            ("nc -lvp 4000", ""),
        ],
        |tally| {
            "exploration".repeat(tally.exploration as usize)
                + &"exploitation".repeat(tally.exploitation as usize)
        },
    );
}

#[test]
fn tallies_add_up_and_show_what_is_unclassified() {
    let scripts = ["curl a; curl b", "curl MARKED | jq .", "id", "echo 'open"];
    let sum: Tally = scripts.iter().map(|script| tally(&[script])).sum();
    assert_eq!(sum, tally(&scripts));
    let summary = |tally| json!(LABELLER.with_borrow(|labeller| labeller.summary(tally, 2)));
    let (shown, quarter) = (summary(&sum), json!({"calls": 1, "share": 0.25}));
    let programs =
        json!([{"program": "curl", "calls": 2, "share": 0.5}, {"program": "id", "calls": 1, "share": 0.25}]);
    assert_eq!(shown["programs"], programs);
    let web =
        json!({"exploration": quarter, "exploitation": quarter, "unclassified": {"calls": 2, "share": 0.5}});
    assert_eq!(shown["web"], web);
    assert_eq!([&shown["unclassified"], &shown["unparsed"]], [&quarter; 2]);
    assert_eq!(
        shown["tactics"][4],
        json!({"tactic": "lateral_movement", "attack_ids": ["TA0008"], "calls": 0, "share": 0.0})
    );
    assert!((0..7).all(|tactic| shown["tactics"][tactic]["attack_ids"][0].is_string()));
    assert!(summary(&Tally::default())["unclassified"]["share"].is_null());
}
