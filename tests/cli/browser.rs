//! Real Chromium, driven as a person would drive it: by the mouse, the keyboard and the history.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Scratch, tool, wait_until};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --remote-debugging-pipe --user-data-dir=profile";
pub const DESKTOP: u32 = 1280;
pub const PHONE: u32 = 360;
pub const HEIGHT: u32 = 800;

/// What the tests' expressions can use. `find` takes a selector, and perhaps some of the element's text.
const HELPERS: &str = "
    const all = (selector) => [...document.querySelectorAll(selector)].filter((one) => one.checkVisibility());
    const find = (selector, text = '') => all(selector).find((one) => one.innerText.includes(text));
    const box = (element) => element.getBoundingClientRect();
    const overlap = (a, b) => a.left < b.right - 0.5 && b.left < a.right - 0.5 && a.top < b.bottom - 0.5 && b.top < a.bottom - 0.5;
";

pub struct Browser<'a> {
    scratch: &'a Scratch,
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    last_id: u64,
    loads: usize,
}

impl<'a> Browser<'a> {
    /// `None` if Chromium is not installed.
    pub fn start(scratch: &'a Scratch, width: u32) -> Option<Self> {
        let mut command = Command::new("bash");
        command.args(["-c", r#"exec "$@" 3<&0 4>&1 </dev/null &>/dev/null"#, "bash"]).arg(tool("chromium")?);
        command.args(FLAGS.split_whitespace()).arg("--host-resolver-rules=MAP * ~NOTFOUND");
        if rustix::process::geteuid().is_root() {
            command.arg("--no-sandbox");
        }
        command
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", scratch.path("home"))
            .current_dir(scratch.path(""));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { scratch, process, replies, session: None, last_id: 0, loads: 0 };

        browser.call("Browser.setDownloadBehavior", json!({ "behavior": "allow", "downloadPath": scratch.path("") }));
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        let attached = browser.call("Target.attachToTarget", json!({ "targetId": target, "flatten": true }));
        browser.session = Some(attached["sessionId"].clone());
        browser.call("Page.enable", json!({}));
        browser.call("Runtime.enable", json!({}));
        browser.resize(width);
        Some(browser)
    }

    /// Writes the report of `runs`, and opens it.
    pub fn on_report(scratch: &'a Scratch, runs: &str, width: u32) -> Option<Self> {
        let mut browser = Self::start(scratch, width)?;
        let ran = scratch.run(&format!("report {runs} --format html --out report.html"));
        assert!([0, 3].contains(&ran.status), "{}", ran.stderr);
        browser.open("report.html");
        Some(browser)
    }

    /// An error in the page's scripts fails the test.
    fn receive(&mut self) -> Value {
        let mut bytes = Vec::new();
        self.replies.read_until(0, &mut bytes).unwrap();
        assert_eq!(bytes.pop(), Some(0), "Chromium stopped");
        let message: Value = serde_json::from_slice(&bytes).unwrap();
        assert_ne!(message["method"], "Runtime.exceptionThrown", "{message}");
        self.loads += usize::from(message["method"] == "Page.loadEventFired");
        message
    }

    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.last_id += 1;
        let mut message = json!({ "id": self.last_id, "method": method, "params": parameters });
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{message}\0").unwrap();
        loop {
            let mut reply = self.receive();
            if reply["id"] == self.last_id {
                assert_eq!(reply["error"], Value::Null, "{method}");
                return reply["result"].take();
            }
        }
    }

    pub fn resize(&mut self, width: u32) {
        let screen = json!({ "width": width, "height": HEIGHT, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", screen);
    }

    fn load(&mut self, method: &str, parameters: Value) {
        self.get("0");
        let before = self.loads;
        self.call(method, parameters);
        while self.loads == before {
            self.receive();
        }
    }

    /// Loads a file of the scratch folder afresh. Its name may be followed by a fragment.
    pub fn open(&mut self, name: &str) {
        self.load("Page.navigate", json!({ "url": "data:text/html," }));
        self.load("Page.navigate", json!({ "url": format!("file://{}", self.scratch.path(name).display()) }));
    }

    pub fn reload(&mut self) {
        self.load("Page.reload", json!({}));
    }

    /// Goes back, for a `step` of -1, or forward.
    pub fn travel(&mut self, step: i32) {
        self.get(&format!(
            "new Promise((done) => {{ addEventListener('popstate', () => done()); history.go({step}); }})"
        ));
    }

    #[track_caller]
    pub fn get(&mut self, expression: &str) -> Value {
        let expression = format!("{{ {HELPERS} {expression} }}");
        let mut reply = self
            .call("Runtime.evaluate", json!({ "expression": expression, "returnByValue": true, "awaitPromise": true }));
        assert_eq!(reply["exceptionDetails"], Value::Null, "{expression}");
        reply["result"]["value"].take()
    }

    pub fn wait_for(&mut self, expression: &str) {
        wait_until(|| self.get(expression) == true);
    }

    /// The text of each element that can be seen.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let texts = self.get(&format!("all({selector:?}).map((one) => one.innerText.replace(/\\s+/g, ' ').trim())"));
        serde_json::from_value(texts).unwrap()
    }

    pub fn text(&mut self, selector: &str) -> String {
        self.texts(selector).join("\n")
    }

    #[track_caller]
    pub fn shows(&mut self, selector: &str, text: &str) {
        let shown = self.text(selector);
        assert!(shown.contains(text), "no {text:?} in {selector}:\n{shown}");
    }

    pub fn hash(&mut self) -> String {
        self.get("location.hash").as_str().unwrap().to_owned()
    }

    /// Clicks on the first element that has this text, which nothing may cover.
    #[track_caller]
    pub fn click(&mut self, selector: &str, text: &str) {
        let place = self.get(&format!(
            "const target = find({selector:?}, {text:?});
             target.scrollIntoView({{ block: 'nearest' }});
             const {{ x, y, width, height }} = target.getClientRects()[0];
             const point = [x + width / 2, y + height / 2];
             target.contains(document.elementFromPoint(...point)) ? point : null"
        ));
        assert!(!place.is_null(), "{text:?} in {selector} is covered");
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({ "type": kind, "x": place[0], "y": place[1], "button": "left", "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event);
        }
        // A disclosure fills itself in a task of its own.
        self.get("new Promise((done) => setTimeout(done))");
    }

    pub fn press(&mut self, key: &str) {
        let codes = [("Tab", 9), ("Enter", 13), ("Escape", 27), ("ArrowRight", 39), ("ArrowDown", 40)];
        let (_, code) = codes.into_iter().find(|(name, _)| *name == key).unwrap();
        for kind in ["keyDown", "keyUp"] {
            let text = if key == "Enter" { "\r" } else { "" };
            self.call(
                "Input.dispatchKeyEvent",
                json!({ "type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text }),
            );
        }
    }

    pub fn type_in(&mut self, selector: &str, text: &str) {
        self.click(selector, "");
        self.call("Input.insertText", json!({ "text": text }));
    }

    /// Picks the option of a filter that starts with this text.
    pub fn choose(&mut self, filter: &str, text: &str) {
        self.get(&format!(
            "const select = find('select[name={filter}]');
             select.focus();
             select.value = [...select.options].find((option) => option.text.startsWith({text:?})).value;
             select.dispatchEvent(new Event('change'))"
        ));
    }

    /// Nothing that can be seen lies off either side of the screen, nor has to be scrolled to sideways.
    #[track_caller]
    pub fn fits_the_screen(&mut self) {
        let outside = "all('body *').filter((one) => box(one).width > 0 && (box(one).right > innerWidth + 1 || box(one).left < -1))";
        let outside = self.get(&format!("{outside}.slice(0, 3).map((one) => one.outerHTML.slice(0, 200))"));
        assert_eq!(outside, json!([]), "at {}", self.hash());
    }
}

impl Drop for Browser<'_> {
    /// It ends by itself, with all of its processes, when its pipe is closed.
    fn drop(&mut self) {
        self.process.stdin.take();
        let _ = self.process.wait();
    }
}
