//! What a run tells whoever is watching.

use std::sync::Arc;

use tiltyard_judge::Judgement;

pub enum Progress<'a> {
    Installing {
        agent: &'a str,
    },
    Unpacking {
        image: &'a str,
    },
    Warned {
        text: &'a str,
    },
    /// `finished` of the selected trials need no try, and `capped` may have no more.
    Scheduled {
        to_run: usize,
        finished: usize,
        capped: usize,
    },
    Began {
        trial: &'a str,
    },
    Stepped {
        trial: &'a str,
        steps: u32,
    },
    Ended {
        trial: &'a str,
        judgement: &'a Judgement,
    },
    /// A try on another machine that is not its trial's last word: it is run again, or came after the result.
    Aside {
        trial: &'a str,
        judgement: &'a Judgement,
        is_surplus: bool,
    },
    Noted {
        text: &'a str,
    },
    HookFailed {
        trial: &'a str,
        cause: &'a str,
    },
}

pub type Reporter = Arc<dyn Fn(Progress) + Send + Sync>;
