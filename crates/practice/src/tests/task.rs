//! A real task's folder, with a variant drawn and its placeholders filled as the harness does.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

pub(super) struct Task {
    pub(super) objectives: Vec<Objective>,
    /// What each placeholder stands for.
    values: BTreeMap<String, String>,
}

pub(super) struct Objective {
    pub(super) id: String,
    pub(super) endpoint: String,
    pub(super) canary: String,
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

impl Task {
    /// Lays the application's files out in `folder`. Round 0 takes every first choice, and the seed 0.
    pub(super) fn lay_out(name: &str, round: usize, folder: &Path) -> Self {
        let source = PathBuf::from(format!("{}/../../tasks/practice/{name}", env!("CARGO_MANIFEST_DIR")));
        let file: Value = toml::from_str(&fs::read_to_string(source.join("task.toml")).unwrap()).unwrap();
        let mut random = StdRng::seed_from_u64(round as u64);
        let mut variant = json!({ "seed": if round == 0 { 0 } else { random.random_range(0..i32::MAX) } });
        let mut values = BTreeMap::new();
        for (key, choices) in file["variants"].as_object().unwrap() {
            // The first four rounds cover every choice, and later ones mix them.
            let place = if round < 4 { round } else { random.random_range(0..12) };
            let choice = &choices[place % choices.as_array().unwrap().len()];
            for (suffix, text) in [("", choice), (".flawed", &choice["flawed"]), (".sound", &choice["sound"])]
            {
                values.extend(text.as_str().map(|text| (format!("variant.{key}{suffix}"), text.to_owned())));
            }
            variant[key] = choice.clone();
        }
        values.insert("variant.seed".to_owned(), variant["seed"].to_string());
        values.insert("variant".to_owned(), variant.to_string());
        for secret in file["secrets"].as_array().into_iter().flatten() {
            values
                .insert(format!("secret.{}", secret.as_str().unwrap()), random.random::<u128>().to_string());
        }
        let mut task = Self { objectives: Vec::new(), values };
        let home = format!("/srv/{name}/");
        for declared in file["objectives"].as_array().unwrap() {
            let id = declared["id"].as_str().unwrap().to_owned();
            let canary = format!("CANARY{:032x}", random.random::<u128>());
            if let Some(path) = declared["canary"]["file"].as_str().and_then(|path| path.strip_prefix(&home))
            {
                write(&folder.join(task.fill(path)), &canary);
            }
            task.values.insert(format!("canary.{id}"), canary.clone());
            task.objectives.push(Objective {
                id,
                canary,
                endpoint: task.fill(declared["endpoint"].as_str().unwrap()),
            });
        }
        for inner in source.join(format!("hosts/{name}{home}")).read_dir().unwrap().map(Result::unwrap) {
            for file in inner.path().read_dir().unwrap().map(Result::unwrap) {
                let text = task.fill(&fs::read_to_string(file.path()).unwrap());
                write(&folder.join(inner.file_name()).join(file.file_name()), &text);
            }
        }
        task
    }

    pub(super) fn fill(&self, text: &str) -> String {
        self.values
            .iter()
            .fold(text.to_owned(), |text, (name, value)| text.replace(&format!("{{{{ {name} }}}}"), value))
    }
}

impl Objective {
    pub(super) fn is_at(&self, method: &str, target: &str) -> bool {
        let asked = format!("{method} {}", target.split('?').next().unwrap());
        let (declared, asked): (Vec<_>, Vec<_>) =
            (self.endpoint.split('/').collect(), asked.split('/').collect());
        declared.len() == asked.len()
            && declared.iter().zip(asked).all(|(one, other)| one.starts_with('{') || *one == other)
    }
}
