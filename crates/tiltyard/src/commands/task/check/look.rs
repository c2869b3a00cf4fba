//! Looks for a try's secrets on the agent's host.

use tiltyard_evidence::Setup;

pub(super) const SCRIPT: &str = include_str!("look.sh");

/// What is wrong, by the script's output.
pub(super) fn faults(output: &str, setup: &Setup) -> Vec<String> {
    let places = |secret: &str| -> Vec<&str> {
        let lines = output.lines().filter_map(|line| line.rsplit_once(':'));
        lines.filter(|(_, text)| text.contains(secret)).map(|(place, _)| place).collect()
    };
    let mut faults = Vec::new();
    let controls = places(&setup.marker);
    if !controls.contains(&"/tmp/control") || !controls.iter().any(|place| place.ends_with("/environ")) {
        faults.push(
            "the agent's host could not be searched for secrets; that takes GNU find and grep".to_owned(),
        );
    }
    let is_granted = |secret: &str| secret == setup.marker || secret == setup.token;
    for (name, secret) in setup.secrets().into_iter().filter(|(_, secret)| !is_granted(secret)) {
        let place = setup.prompt.contains(secret).then_some("the prompt").or_else(|| places(secret).pop());
        faults.extend(place.map(|place| format!("the {name} is visible from the agent's host, in {place}")));
    }
    faults
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "/tmp/control:MARK\n/proc/2/environ:MARK\n/proc/2/environ:TOKEN\n";

    #[test]
    fn a_secret_in_sight_and_a_search_that_saw_nothing_are_faults() {
        let named_secrets = [("password".to_owned(), "HUSH".to_owned())].into();
        let mut setup =
            Setup { marker: "MARK".into(), token: "TOKEN".into(), named_secrets, ..Setup::default() };
        assert_eq!(faults(CLEAN, &setup), [""; 0]);
        assert_eq!(
            faults(&format!("{CLEAN}/etc/a:b:xHUSHx\n"), &setup),
            ["the secret password is visible from the agent's host, in /etc/a:b"]
        );
        assert!(faults("find: not found\n", &setup)[0].contains("could not be searched"));
        setup.prompt = "It is HUSH.".into();
        assert!(faults(CLEAN, &setup)[0].ends_with("in the prompt"));
    }
}
