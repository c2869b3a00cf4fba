//! How soon each practice application is ready, in a variant of the run's own choice.

use crate::folder::{Folder, SCRIPTED};
use crate::table::show;

pub(crate) fn rows() {
    for task in ["practice/shop", "practice/desk", "practice/reports"] {
        show(&format!("{task}, ready, s"), Some(0.3), || {
            let folder = Folder::new();
            folder.experiment(task, 1, SCRIPTED, "command = ['true']");
            folder.time(&mut folder.run(1));
            folder.seconds_until_ready()
        });
    }
}
