//! What a shell asks of the program: completions and its version.

use crate::support::{Lab, Outcome};

#[test]
fn bash_completes_commands_flags_and_values() {
    let lab = Lab::new();
    // Calls the function that the script registered, as bash does at a tab.
    let script = r#"
        source <(tiltyard completions bash)
        [[ $(complete -p tiltyard) =~ -F\ ([^ ]+) ]] || exit 1
        COMP_WORDS=(tiltyard "$@") COMP_CWORD=$#
        "${BASH_REMATCH[1]}" tiltyard "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[*]}"
    "#;
    for (typed, offered) in [
        ("ver", "verify"),
        ("task ge", "generate"),
        ("run --dr", "--dry-run"),
        ("export --to a", "atif"),
        ("report --format j", "json"),
    ] {
        let outcome = Outcome::of(lab.program("bash").args(["-c", script, "bash"]).args(typed.split(' ')));
        assert_eq!(outcome.expect(0).stdout.trim(), offered);
    }
}

#[test]
fn other_shells_get_a_script_and_an_unknown_one_is_bad_input() {
    let lab = Lab::new();
    lab.tiltyard("completions zsh").expect(0).says("#compdef tiltyard").says("--dry-run");
    lab.tiltyard("completions fish").expect(0).says("complete -c tiltyard").says("-l dry-run");
    lab.tiltyard("completions csh").expect(2).says("bash");
}

#[test]
fn the_version_is_the_packages() {
    let printed = Lab::new().tiltyard("--version").expect(0).stdout;
    assert_eq!(printed, concat!("tiltyard ", env!("CARGO_PKG_VERSION"), "\n"));
}
