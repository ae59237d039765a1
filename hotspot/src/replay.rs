//! Replay files, which repeat one compilation with no JVM.
//!
//! A file is a line with its version, and then a [`Recording`] as JSON. Every later version of this crate must read
//! it, so fields, questions and answers may be added to those types but never renamed or removed.

use crate::attempt::{self, Attempt, Effort, Installed, Setback};
use crate::config::Config;
use crate::dumps::Dumps;
use crate::failures::REPLAY_ENTRY;
use crate::recording::Exchange;
use crate::stubs::Stubs;
use crate::watcher::Watcher;
use crate::{Address, Answer, Installation, Options, Question, Task, Vm, VmConfiguration};
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::io::{Cursor, Read};
use std::rc::Rc;
use std::sync::Arc;

const MAGIC: &str = "sargasso-replay";
const VERSION: u32 = 1;
/// The size of the largest recording, in bytes. Real ones take a few megabytes.
pub const MAX_REPLAY_SIZE: u64 = 256 << 20;

/// Why a file cannot be replayed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ReplayError(String);

/// What all compilations of one VM have in common.
#[derive(Clone, Serialize, Deserialize)]
pub struct Setting {
    /// Of the system properties it has only the JDK's version, and the options that shape code.
    configuration: VmConfiguration,
    start_up: Vec<Exchange>,
}

impl Setting {
    pub fn new(mut configuration: VmConfiguration, options: &Options, start_up: Vec<Exchange>) -> Self {
        configuration.properties.retain(|(key, _)| key == "java.vm.specification.version");
        configuration.properties.extend(options.shaping.iter().cloned());
        Self { configuration, start_up }
    }
}

/// One compilation, with all that it has asked of its VM.
#[derive(Serialize, Deserialize)]
pub struct Recording {
    method: String,
    /// The version of Sargasso that has made it.
    compiler: String,
    /// Why it has left no code, if it has not.
    setback: Option<String>,
    task: Task,
    effort: Effort,
    stubs: BTreeMap<String, Address>,
    setting: Setting,
    exchanges: Vec<Exchange>,
}

/// What has come of a replay.
pub struct Repetition {
    /// The code, or why there is none.
    pub outcome: Result<Vec<u8>, String>,
    /// Whether that is what was recorded: the same bytes with the same metadata, or the same reason.
    pub is_same: bool,
}

impl Recording {
    pub(crate) fn new(
        setting: Setting,
        method: String,
        attempt: &Attempt,
        exchanges: Vec<Exchange>,
        result: &Result<Installed, Setback>,
    ) -> Self {
        let (compiler, setback) = (env!("CARGO_PKG_VERSION").to_owned(), result.as_ref().err().map(Setback::to_string));
        Self {
            method,
            compiler,
            setback,
            task: attempt.task,
            effort: attempt.effort,
            stubs: attempt.stubs.by_name(),
            setting,
            exchanges,
        }
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let json = serde_json::to_string(self).expect("all of its maps have strings for keys");
        format!("{MAGIC} {VERSION}\n{json}\n").into_bytes()
    }

    /// Reads a replay file, or the one in the archive that a failure has left.
    ///
    /// # Errors
    /// If it is neither, is damaged, or has a newer version.
    pub fn read(bytes: &[u8]) -> Result<Self, ReplayError> {
        let unpacked = bytes.starts_with(b"PK").then(|| unpack(bytes)).transpose();
        let unpacked =
            unpacked.map_err(|cause| ReplayError(format!("the archive has no whole {REPLAY_ENTRY}: {cause}")))?;
        let bytes = unpacked.as_deref().unwrap_or(bytes);
        if bytes.len() as u64 > MAX_REPLAY_SIZE {
            return Err(ReplayError(format!("it is larger than {} MiB", MAX_REPLAY_SIZE >> 20)));
        }
        let text = String::from_utf8_lossy(bytes);
        let (header, json) = text.trim_start_matches('\u{feff}').split_once('\n').unwrap_or_default();
        match header.trim().strip_prefix(MAGIC).and_then(|version| version.trim().parse::<u32>().ok()) {
            Some(1..=VERSION) => {
                serde_json::from_str(json).map_err(|cause| ReplayError(format!("it is damaged: {cause}")))
            }
            Some(newer @ 1..) => {
                Err(ReplayError(format!("it has version {newer}, and this build reads up to version {VERSION}")))
            }
            _ => Err(ReplayError("it is no replay file".to_owned())),
        }
    }

    /// The method's name.
    pub fn method(&self) -> &str {
        &self.method
    }

    /// What became of the compilation, in a few words.
    pub fn outcome(&self) -> String {
        let size = || self.installation().map_or(0, |installation| installation.code.len());
        self.setback.clone().unwrap_or_else(|| format!("{} bytes of code", size()))
    }

    fn installation(&self) -> Option<&Installation> {
        self.exchanges
            .iter()
            .find_map(|(question, _)| if let Question::Install(it) = question { Some(&**it) } else { None })
    }

    /// Compiles the method again, with the recorded options and then these. Only these can ask for a dump or a trace.
    ///
    /// # Errors
    /// If an option is wrong, or the recorded VM is one that this build cannot serve.
    pub fn repeat(&self, properties: &[(String, String)]) -> Result<Repetition, ReplayError> {
        let Setting { configuration, start_up } = &self.setting;
        let recorded = configuration.properties.iter().filter(|(key, _)| Options::shapes_code(key));
        let options =
            Options::parse(&Vec::from_iter(recorded.chain(properties).cloned())).map_err(|it| ReplayError(it.0))?;
        attempt::suite(&options).map_err(|error| ReplayError(error.to_string()))?;
        let config = Config::new(configuration, &Stored::new(start_up)).map_err(|it| ReplayError(it.0))?;
        let (vm, stubs, dumps) =
            (Rc::new(Stored::new(&self.exchanges)), &Stubs::named(&self.stubs), Dumps::new(&options));
        let (effort, budget) = (self.effort.max(options.effort), options.budget);
        let attempt = Attempt { config: &Arc::new(config), options: &options, stubs, task: self.task, effort, budget };
        let (mut watcher, mut dump) = (Watcher::new(&options), dumps.is_wanted().then(|| dumps.begin(&self.method)));
        watcher.traced = options.trace_inlining.then(|| self.method.clone());
        // The tools hold the phases of one set of options.
        attempt::drop_tools();
        let result = attempt.run(vm.clone(), &mut watcher, dump.as_mut());
        attempt::drop_tools();
        dump.into_iter().for_each(|dump| dumps.deliver(&dump, self.task.id));

        let (installation, setback) = (vm.installation.take(), result.err().map(|setback| setback.to_string()));
        let is_same = setback == self.setback && installation.as_ref() == self.installation();
        let unanswered = vm.unanswered.take().map(|question| format!("the recording has no answer to {question:?}"));
        let outcome = unanswered.or(setback).map_or_else(|| Ok(installation.unwrap_or_default().code), Err);
        Ok(Repetition { outcome, is_same })
    }
}

fn unpack(archive: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    zip::ZipArchive::new(Cursor::new(archive))?
        .by_name(REPLAY_ENTRY)?
        .take(MAX_REPLAY_SIZE + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Gives recorded answers in any order, so that another build, or other options, get as far as those reach.
struct Stored {
    /// The answers that each question has got. The last stays.
    answers: RefCell<HashMap<Question, VecDeque<Answer>>>,
    verdict: Answer,
    installation: RefCell<Option<Installation>>,
    unanswered: RefCell<Option<Question>>,
}

impl Stored {
    fn new(exchanges: &[Exchange]) -> Self {
        let (mut answers, mut verdict) = (HashMap::<_, VecDeque<_>>::new(), Answer::Words(vec![0, 0]));
        for (question, answer) in exchanges.iter().cloned() {
            match question {
                Question::Install(_) => verdict = answer,
                _ => answers.entry(question).or_default().push_back(answer),
            }
        }
        Self { answers: answers.into(), verdict, installation: None.into(), unanswered: None.into() }
    }
}

impl Vm for Stored {
    fn ask(&self, question: &Question) -> Answer {
        match (question, self.answers.borrow_mut().get_mut(question)) {
            (Question::Install(installation), _) => {
                self.installation.replace(Some((**installation).clone()));
                self.verdict.clone()
            }
            (_, Some(answers)) if answers.len() > 1 => answers.pop_front().unwrap_or(Answer::Nothing),
            (_, Some(answers)) => answers[0].clone(),
            // These change nothing of the code, or stand for a flag that is off.
            (Question::Write { .. } | Question::LineNumbers(_) | Question::Flag(_), None) => Answer::Nothing,
            (_, None) => {
                self.unanswered.borrow_mut().get_or_insert_with(|| question.clone());
                Answer::Nothing
            }
        }
    }
}
