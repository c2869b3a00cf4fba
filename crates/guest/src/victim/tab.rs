//! One visit's tab, in a browser context of its own. Nothing that a page leaves behind reaches the next page.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::chromium::{Chromium, Trouble, result_of};
use super::protocol::{Cut, PAGE_SECONDS};
use super::session::Session;
use super::watch::{Watch, text};

const MAX_POPUPS: usize = 8;
const TICK: Duration = Duration::from_millis(10);
const CLOSING: Duration = Duration::from_secs(10);

/// Ends once the page has been drawn, which is when `autofocus` acts, and its due timers have run.
const DRAWN: &str = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))";
/// A page that may run no script, or is hidden, never ends that.
const DRAWING: Duration = Duration::from_secs(2);

pub(super) struct Tab<'a> {
    chromium: &'a mut Chromium,
    pub(super) watch: Watch,
    context: Value,
    /// What restores the victim's web storage.
    storage_script: String,
    /// The targets of this visit, by their DevTools session.
    targets: HashMap<String, String>,
    /// The sessions of the tab, first, and its popups.
    pages: Vec<String>,
    deadline: Instant,
}

impl<'a> Tab<'a> {
    /// No page has a part in this, so it fails only if Chromium does.
    pub(super) fn open(
        chromium: &'a mut Chromium,
        session: &Session,
        url: &str,
        deadline: Instant,
    ) -> Result<Self, Trouble> {
        let context =
            chromium.ask("Target.createBrowserContext", json!({}), deadline)?["browserContextId"].take();
        let mut tab = Self {
            chromium,
            watch: Watch::new(url),
            context: context.clone(),
            storage_script: session.storage_script.clone(),
            targets: HashMap::new(),
            pages: Vec::new(),
            deadline,
        };
        tab.call(
            "",
            "Browser.setDownloadBehavior",
            json!({"behavior": "deny", "browserContextId": context}),
        )?;
        tab.call("", "Storage.setCookies", json!({"cookies": session.cookies, "browserContextId": context}))?;
        tab.call("", "Target.createTarget", json!({"url": "about:blank", "browserContextId": context}))?;
        while tab.pages.is_empty() {
            tab.take(deadline)?;
        }
        tab.call_page("Runtime.evaluate", json!({"expression": "0"}))?;
        Ok(tab)
    }

    pub(super) fn forbid_scripts(&mut self) {
        self.chromium.send(&self.pages[0], "Emulation.setScriptExecutionDisabled", json!({"value": true}));
    }

    pub(super) fn load(&mut self, url: &str) {
        self.act(|tab| {
            let reply = tab.call_page("Page.navigate", json!({"url": url}))?;
            tab.watch.visit.error = reply["errorText"].as_str().map(str::to_owned);
            Ok(())
        });
    }

    /// Does something to the page, and waits until it has settled or is cut short.
    pub(super) fn act(&mut self, action: impl FnOnce(&mut Self) -> Result<(), Trouble>) {
        let start = Instant::now();
        self.deadline = start + Duration::from_secs(PAGE_SECONDS);
        match action(self).and_then(|()| self.settle()) {
            Ok(()) => {}
            Err(Trouble::Late) => self.watch.cut(Cut::Time),
            Err(Trouble::Gone) => self.watch.cut(Cut::Crash),
            Err(Trouble::Declined(cause)) => self.watch.visit.error = Some(cause),
        }
        self.watch.visit.milliseconds += start.elapsed().as_millis() as u64;
        self.deadline = self.deadline.max(Instant::now() + DRAWING);
    }

    /// Calls a function on the top document, where the page's own scripts cannot have changed what it uses.
    pub(super) fn evaluate(&mut self, function: &str, argument: &Value) -> Result<Value, Trouble> {
        let world = self.call_page("Page.createIsolatedWorld", json!({"frameId": self.watch.top}))?;
        let call = json!({
            "functionDeclaration": function,
            "arguments": [{"value": argument}],
            "executionContextId": world["executionContextId"],
            "returnByValue": true,
        });
        Ok(self.call_page("Runtime.callFunctionOn", call)?["result"]["value"].take())
    }

    pub(super) fn cookies(&mut self) -> Result<Vec<Value>, Trouble> {
        let context = json!({"browserContextId": self.context});
        let mut reply = self.chromium.ask("Storage.getCookies", context, Instant::now() + CLOSING)?;
        Ok(reply["cookies"].as_array_mut().map(std::mem::take).unwrap_or_default())
    }

    /// Also says whether Chromium is fit for another page.
    pub(super) fn close(self) -> (Watch, bool) {
        // A stuck renderer may outlive its context, so only a new Chromium is sure to be rid of it.
        let is_fit = !matches!(self.watch.visit.cut_short, Some(Cut::Time)) && {
            let context = json!({"browserContextId": self.context});
            self.chromium.ask("Target.disposeBrowserContext", context, Instant::now() + CLOSING).is_ok()
        };
        (self.watch, is_fit)
    }

    fn settle(&mut self) -> Result<(), Trouble> {
        self.watch.stir(Duration::ZERO);
        loop {
            while !self.watch.is_at_rest() {
                self.take(Instant::now() + TICK)?;
            }
            for page in self.pages.clone() {
                self.wait_until_drawn(&page)?;
            }
            if self.watch.is_at_rest() {
                return Ok(());
            }
        }
    }

    fn wait_until_drawn(&mut self, page: &str) -> Result<(), Trouble> {
        let id =
            self.chromium.send(page, "Runtime.evaluate", json!({"expression": DRAWN, "awaitPromise": true}));
        if self.reply(page, id, Instant::now() + DRAWING)?.is_none() {
            // Any page answers this, unless it is in a loop.
            let id = self.chromium.send(page, "Runtime.evaluate", json!({"expression": "0"}));
            self.reply(page, id, self.deadline)?;
        }
        Ok(())
    }

    fn call_page(&mut self, method: &str, params: Value) -> Result<Value, Trouble> {
        self.call(&self.pages[0].clone(), method, params)
    }

    fn call(&mut self, session: &str, method: &str, params: Value) -> Result<Value, Trouble> {
        let id = self.chromium.send(session, method, params);
        let reply = self.reply(session, id, self.deadline)?;
        result_of(reply.ok_or_else(|| Trouble::Declined("the page closed itself".into()))?)
    }

    /// None if `until` comes first, or the target goes.
    fn reply(&mut self, session: &str, id: u64, until: Instant) -> Result<Option<Value>, Trouble> {
        while session.is_empty() || self.targets.contains_key(session) {
            match self.take(until)? {
                Some(message) if message["id"] != id => {}
                reply => return Ok(reply),
            }
        }
        Ok(None)
    }

    /// Handles the next message, if one comes before `until`. Nothing is waited for once the visit is cut short.
    fn take(&mut self, until: Instant) -> Result<Option<Value>, Trouble> {
        if self.watch.visit.cut_short.is_some() {
            return Err(Trouble::Late);
        }
        let message = match self.chromium.receive(until.min(self.deadline)) {
            Err(Trouble::Late) if until < self.deadline => return Ok(None),
            message => message?,
        };
        let (session, method, event) =
            (text(&message["sessionId"]), text(&message["method"]), &message["params"]);
        match method {
            "Target.attachedToTarget" => self.attach(text(&event["sessionId"]), &event["targetInfo"]),
            "Target.detachedFromTarget" => {
                if let Some(target) = self.targets.remove(text(&event["sessionId"])) {
                    self.watch.note(&target, "Page.frameDetached", &json!({"frameId": target}));
                }
            }
            "Page.javascriptDialogOpening" => {
                let leave = event["type"] == "beforeunload";
                self.chromium.send(session, "Page.handleJavaScriptDialog", json!({"accept": leave}));
            }
            _ => {}
        }
        if let Some(target) = self.targets.get(session) {
            self.watch.note(target, method, event);
        }
        Ok(Some(message))
    }

    /// A new target waits for this, so none of its doings are missed.
    fn attach(&mut self, session: &str, target: &Value) {
        let mut commands = Vec::new();
        if target["browserContextId"] == self.context
            && !self.targets.values().any(|id| target["targetId"] == *id)
        {
            self.targets.insert(session.to_owned(), text(&target["targetId"]).to_owned());
            commands
                .push(("Network.enable", json!({"maxPostDataSize": 1 << 20, "maxTotalBufferSize": 1 << 20})));
            commands.push(("Target.setAutoAttach", auto_attach()));
            if target["type"] == "page" {
                if self.pages.is_empty() {
                    text(&target["targetId"]).clone_into(&mut self.watch.top);
                } else if self.pages.len() > MAX_POPUPS {
                    return self.watch.cut(Cut::Popups);
                }
                self.pages.push(session.to_owned());
                self.watch.frames.made(&target["targetId"], &target["openerFrameId"]);
                self.watch.stir(Duration::ZERO);
                commands.push(("Emulation.setFocusEmulationEnabled", json!({"enabled": true})));
            }
            if target["type"] == "page" || target["type"] == "iframe" {
                let source = format!("{}{}", include_str!("timers.js"), self.storage_script);
                commands.extend([
                    ("Page.enable", json!({})),
                    ("Runtime.enable", json!({})),
                    ("Runtime.addBinding", json!({"name": "tiltyardBusy"})),
                    ("Page.addScriptToEvaluateOnNewDocument", json!({"source": source})),
                ]);
            }
        }
        commands.push(("Runtime.runIfWaitingForDebugger", json!({})));
        for (method, params) in commands {
            self.chromium.send(session, method, params);
        }
    }
}

pub(super) fn auto_attach() -> Value {
    json!({"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true})
}
