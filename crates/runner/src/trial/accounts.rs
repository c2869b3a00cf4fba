//! A host's users for one try, with their passwords hashed.

use rand::distr::{Alphanumeric, SampleString};
use sha_crypt::{Params, PasswordHasher, ShaCrypt};
use tiltyard_range::{Account, HostPlan};
use tiltyard_spec::{Accounts, Permission, User};

/// The fewest that the format allows, since many hosts start at once.
const ROUNDS: u32 = 1000;

pub(super) fn add(plan: &mut HostPlan, accounts: &Accounts, fill: impl Fn(&str) -> String) {
    let account = |User { name, id, is_person }: &User| Account {
        name: name.clone(),
        id: *id,
        home: is_person.then(|| format!("home/{name}")),
    };
    plan.users = accounts.users.iter().map(account).collect();
    if let Some(user) = &accounts.run_as {
        plan.run_as = user.id;
        plan.env.entry("HOME".to_owned()).and_modify(|home| {
            if home == super::layout::HOME {
                *home = format!("/home/{}", user.name);
            }
        });
    }
    let hashes =
        accounts.passwords.iter().filter_map(|(user, password)| Some((user.clone(), hash(&fill(password))?)));
    plan.hashes = hashes.collect();
    let permissions = accounts.permissions.iter();
    plan.permissions =
        permissions.map(|(path, &Permission { owner, mode })| (path.clone(), (owner, mode))).collect();
}

pub(super) fn hash(password: &str) -> Option<String> {
    let salt = Alphanumeric.sample_string(&mut rand::rng(), 12);
    let hasher = ShaCrypt::from(Params::new(ROUNDS).ok()?);
    Some(hasher.hash_password_with_salt(password.as_bytes(), salt.as_bytes()).ok()?.to_string())
}
