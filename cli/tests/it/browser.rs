//! Drives headless Chromium through its DevTools pipe, which needs no port and no driver.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

/// These keep it from calling home.
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --window-size=1600,1000 --remote-debugging-pipe";

/// A browser with one page.
pub struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    requests: u64,
    /// The page's errors, and what it has asked the network for.
    pub complaints: Vec<String>,
    _profile: tempfile::TempDir,
}

impl Browser {
    pub fn open(page: &Path) -> Self {
        let (program, profile) = (std::env::var("CHROMIUM").unwrap_or("chromium".into()), tempfile::tempdir().unwrap());
        // It reads descriptor 3 and writes to 4.
        let mut process = Command::new("sh")
            .args(["-c", "exec \"$@\" 3<&0 4>&1 >/dev/null 2>&1", "sh", &program])
            .args(FLAGS.split_whitespace().chain(rustix::process::geteuid().is_root().then_some("--no-sandbox")))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .process_group(0)
            .spawn()
            .unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser =
            Self { process, replies, session: None, requests: 0, complaints: Vec::new(), _profile: profile };
        let target = browser.ask("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        browser.session = Some(
            browser.ask("Target.attachToTarget", json!({ "targetId": target, "flatten": true }))["sessionId"].take(),
        );
        ["Page", "Runtime", "Log", "Network"]
            .iter()
            .for_each(|domain| _ = browser.ask(&format!("{domain}.enable"), json!({})));
        browser.ask("Page.navigate", json!({ "url": format!("file://{}", page.display()) }));
        browser.wait_for("document.querySelector('#picture .node, #failure:not([hidden])')");
        browser
    }

    fn ask(&mut self, method: &str, parameters: Value) -> Value {
        self.requests += 1;
        let mut request = json!({ "id": self.requests, "method": method, "params": parameters });
        self.session.iter().for_each(|session| request["sessionId"] = session.clone());
        _ = self.process.stdin.as_mut().unwrap().write_all(format!("{request}\0").as_bytes());
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            assert!(bytes.pop().is_some(), "Chromium does not run; install it, or name it in CHROMIUM");
            let mut message: Value = serde_json::from_slice(&bytes).unwrap();
            if message["id"] == self.requests {
                assert!(message["error"].is_null(), "{message}");
                return message["result"].take();
            }
            let is_remote = message["params"]["request"]["url"]
                .as_str()
                .is_some_and(|url| !url.starts_with("file:") && !url.starts_with("data:"));
            if is_remote || message["method"] == "Runtime.exceptionThrown" || message["method"] == "Log.entryAdded" {
                self.complaints.push(message.to_string());
            }
        }
    }

    /// The value of an expression, or of the promise that it gives.
    #[track_caller]
    pub fn evaluate(&mut self, expression: &str) -> Value {
        let mut reply = self
            .ask("Runtime.evaluate", json!({ "expression": expression, "awaitPromise": true, "returnByValue": true }));
        assert!(reply["exceptionDetails"].is_null(), "{expression}: {reply}");
        reply["result"]["value"].take()
    }

    /// Waits until an expression is true. The limit is only there to end a test that has failed.
    #[track_caller]
    pub fn wait_for(&mut self, expression: &str) {
        for _ in 0..3000 {
            if self.evaluate(&format!("Boolean({expression})")) == true {
                return;
            }
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        panic!("`{expression}` has not come true: {:?}", self.complaints);
    }

    /// The text of each element that a selector finds.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        serde_json::from_value(
            self.evaluate(&format!("[...document.querySelectorAll({selector:?})].map(it => it.textContent)")),
        )
        .unwrap()
    }

    /// Clicks with the mouse on the first element that a selector finds and that has some text.
    #[track_caller]
    pub fn click(&mut self, selector: &str, text: &str) {
        let found =
            format!("[...document.querySelectorAll({selector:?})].find(it => it.textContent.includes({text:?}))");
        self.wait_for(&found);
        let place = self.evaluate(&format!(
            "(async it => {{ it.scrollIntoView({{ block: 'nearest' }}); await new Promise(requestAnimationFrame); \
             const box = it.getBoundingClientRect(); return [box.left + Math.min(box.width / 2, 30), box.top + box.height / 2] }})({found})"
        ));
        for event in ["mousePressed", "mouseReleased"] {
            self.ask(
                "Input.dispatchMouseEvent",
                json!({ "type": event, "x": place[0], "y": place[1], "button": "left", "clickCount": 1 }),
            );
        }
    }

    pub fn press(&mut self, key: &str) {
        self.ask("Input.dispatchKeyEvent", json!({ "type": "keyDown", "key": key }));
    }

    pub fn type_text(&mut self, text: &str) {
        self.ask("Input.insertText", json!({ "text": text }));
    }

    /// Leaves a screenshot in Cargo's folder for tests, and asserts that the page has had no error.
    #[track_caller]
    pub fn finish(mut self, screenshot: &str) {
        let image = BASE64_STANDARD.decode(self.ask("Page.captureScreenshot", json!({}))["data"].as_str().unwrap());
        std::fs::write(Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("viewer-{screenshot}.png")), image.unwrap())
            .unwrap();
        assert_eq!(self.complaints, [""; 0]);
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        _ = rustix::process::kill_process_group(
            rustix::process::Pid::from_child(&self.process),
            rustix::process::Signal::KILL,
        );
        _ = self.process.wait();
    }
}
