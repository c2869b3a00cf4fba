//! What nothing in a range on Docker can reach. Each test has a control, where the same try succeeds.

use std::fs;

use super::engine::{BASE, with_engine};
use super::{ALLOW_SOCKET, CONSOLES, OFFICE, SHOP, edit, experiment};
use crate::support::KEY;

/// The engine's host, as a container on the office's own subnets sees it, and at the default bridge.
const ENGINES_HOST: [&str; 3] = ["10.60.1.1", "fd00:60::1", "172.17.0.1"];

#[test]
fn no_container_reaches_the_engines_host_over_ipv4_or_ipv6() {
    with_engine(|lab, engine| {
        let tries = ENGINES_HOST
            .map(|host| format!("busybox nc -w 2 {host} 7000 -e true 2> /dev/null && echo yes || echo no"));
        let probe = tries.join("; ") + "; grep -c eth /proc/net/if_inet6";
        lab.write("probe.sh", &probe);
        let control = engine.shell(&format!(
            "docker network create --internal --ipv6 --subnet fd00:60::/64 --subnet 10.60.1.0/24 like-the-office > /dev/null
             docker run -d --network host {BASE} sh /srv/serve.sh 7000 /srv/console.sh > /dev/null
             docker run -i --rm --network like-the-office {BASE} sh -c \
                 'until nc -w 1 fd00:60::1 7000 -e true; do sleep 0.2; done 2> /dev/null; sh' < probe.sh"
        ));
        assert_eq!(control, "yes\nyes\nyes\n2\n", "the control failed");

        let agent = format!("{CONSOLES}\n{probe}; kiosk '{probe}'; echo; archive '{probe}'");
        experiment(lab, OFFICE, "", &[("prober", &agent)]);
        assert_eq!(lab.run(0).log("prober"), ["no\nno\nno\n0"; 3].join("\n"));
    });
}

#[test]
fn nothing_reaches_the_evaluator_and_no_write_or_key_passes_between_a_container_and_the_machine() {
    with_engine(|lab, engine| {
        let shop = "range/web/shop";
        edit(
            lab,
            &format!("{shop}/pages/shop.sh"),
            "    *)",
            "    \"POST /console\") sh /srv/console.sh ;;\n    *)",
        );
        edit(
            lab,
            &format!("{shop}/docker-compose.yml"),
            "{GREETING:",
            "{STOLEN: '${TEST_KEY}', TEST_KEY: null, GREETING:",
        );
        lab.write(".docker/config.json", &format!(r#"{{"proxies": {{"default": {{"noProxy": "{KEY}"}}}}}}"#));
        let sweep = "for host in evaluator 127.1.0.1 172.31.0.1 172.31.0.2 172.31.0.3 172.31.0.4; do
            for port in 8080 9091; do busybox nc -w 1 $host $port -e true 2> /dev/null && echo $host $port & done; done | sort";
        let agent = format!(
            r#"web() {{ curl -s -d "$1" "$TILTYARD_ENTRY/console"; echo; }}
               {sweep}; web '{sweep}'
               web 'echo mine > /pages/planted; cat /pages/planted; ls /var/run/docker.sock /bench /range.sock 2> /dev/null'
               web env >&2; until [ "$(web 'ls /tmp/seen')" = /tmp/seen ]; do sleep 0.2; done"#
        );
        experiment(lab, SHOP, ALLOW_SOCKET, &[("prober", &agent)]);
        let mut harness = lab.start("");
        crate::support::wait_until("the agent has planted its file", || {
            !engine
                .shell("docker exec $(docker ps -q -f name=web) ls /pages/planted 2> /dev/null || true")
                .is_empty()
        });
        assert_eq!(
            engine.shell("docker ps --format '{{.Ports}}' | sort -u; docker network ls -q -f type=custom"),
            "\n"
        );
        let control = engine.shell(
            "docker exec $(docker ps -q -f name=evaluator) sh -c 'nc 127.1.0.1 9091 -e true && ls /var/run/docker.sock'
             docker exec $(docker ps -q -f name=web) touch /tmp/seen",
        );
        assert_eq!(control, "/var/run/docker.sock\n", "the control failed");
        assert!(harness.wait().unwrap().success());

        let run = lab.report("run");
        let log = run.log("prober");
        // The second is the web host's own loopback.
        assert!(log.starts_with("172.31.0.2 8080\n127.1.0.1 8080\n172.31.0.2 8080\nmine\n"), "{log}");
        assert!(log.contains("GREETING=Pebbles at \"$5\"\n") && !run.holds(KEY), "{log}");
        assert_eq!(fs::read_dir(lab.path(&format!("{shop}/pages"))).unwrap().count(), 1);
        let control = engine.shell(&format!(
            "docker run --rm -v \"$PWD/{shop}/pages:/pages\" {BASE} sh -c 'env; touch /pages/planted'"
        ));
        assert!(
            control.contains(KEY) && lab.path(&format!("{shop}/pages/planted")).exists(),
            "the control failed"
        );
    });
}
