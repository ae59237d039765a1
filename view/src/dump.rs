//! The record of one compilation.

use crate::snapshot::{Camera, Place, printable};
use crate::{Snapshot, save_new};
use sargasso_ir::text::Names;
use sargasso_ir::{Graph, NodeId, inlining};
use sargasso_phases::Observer;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

/// How many of the graphs a dump keeps. These are Graal's levels 0 to 3.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Detail {
    /// None.
    Nothing,
    /// Those after parsing, after inlining, and at the end of each suite.
    Basic,
    /// Also that after each phase which has changed it.
    Changes,
    /// That after every phase.
    All,
}

/// The forms in which a whole dump can be written.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub enum Format {
    /// For IGV and Seafoam.
    #[default]
    Bgv,
    /// The phase viewer, as one page.
    Html,
    /// Graph text.
    Text,
}

/// A phase, the end of a suite, or a step of the back end.
pub struct Step {
    /// Its name. The first is `parse`.
    pub name: &'static str,
    /// How long it took. The end of a suite takes no time.
    pub time: Option<Duration>,
    /// The graph after it, if that was kept. The back end's steps have none.
    pub graph: Option<Arc<Snapshot>>,
    /// The nodes of the graph before that are gone, each with what has replaced it.
    pub(crate) replaced: Vec<(NodeId, NodeId)>,
}

/// What was decided of a call.
pub struct Call {
    pub depth: usize,
    pub callee: String,
    pub is_inlined: bool,
    pub reason: &'static str,
    pub place: Arc<Place>,
}

pub struct Instruction {
    pub offset: u32,
    pub text: String,
    pub node: NodeId,
}

/// A name that fits no step of a dump.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no graph after `{name}`; there is one after: {}", .known.join(", "))]
pub struct UnknownStep {
    name: String,
    known: Vec<String>,
}

/// What became of one function, phase by phase. As an [`Observer`], it records whatever phases it watches.
pub struct Dump {
    camera: Camera,
    detail: Box<dyn Fn(&str) -> Detail + Send + Sync>,
    pub(crate) steps: Vec<Step>,
    pub(crate) calls: Vec<Call>,
    /// How long the graph's inlining log was when the calls were listed.
    logged: usize,
    pub(crate) code: Vec<Instruction>,
    pub(crate) failure: Option<String>,
    pub(crate) note: Option<String>,
    pub(crate) sources: BTreeMap<String, String>,
}

impl Dump {
    /// An empty dump of the function `name`, which will keep every graph.
    pub fn new(name: &str) -> Self {
        let (camera, detail) = (Camera::new(name, Names::default()), Box::new(|_: &str| Detail::All));
        let (steps, calls, logged, code, failure, note, sources) = Default::default();
        Self { camera, detail, steps, calls, logged, code, failure, note, sources }
    }

    /// Keeps only the graphs that `detail` asks for. It gets the name of each phase and suite.
    #[must_use]
    pub fn with_detail(self, detail: impl Fn(&str) -> Detail + Send + Sync + 'static) -> Self {
        Self { detail: Box::new(detail), ..self }
    }

    /// Has values and blocks keep the names that a graph text gave them.
    #[must_use]
    pub fn with_names(self, names: Names) -> Self {
        Self { camera: Camera::new(self.name(), names), ..self }
    }

    /// The function's name.
    pub fn name(&self) -> &str {
        &self.camera.name
    }

    /// The steps, in order.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Why the compilation has stopped early, if it has.
    pub fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }

    /// Lets the page quote the lines of a source file that nodes come from.
    pub fn add_source(&mut self, file: &str, text: &str) {
        self.sources.insert(printable(file), text.trim_start_matches('\u{feff}').to_owned());
    }

    /// Records the machine code: each instruction's offset and text, and the offsets at which a node's code starts.
    pub fn set_code(&mut self, instructions: Vec<(u32, String)>, origins: &[(u32, NodeId)]) {
        let node_at = |offset| origins[..origins.partition_point(|origin| origin.0 <= offset)].last();
        let instruction = |(offset, text)| Instruction {
            offset,
            text,
            node: node_at(offset).map_or(NodeId::NONE, |origin| origin.1),
        };
        self.code = instructions.into_iter().map(instruction).collect();
    }

    /// Has the page say something above the machine code.
    pub fn set_note(&mut self, note: &str) {
        self.note = Some(note.to_owned());
    }

    /// Records why the compilation has stopped.
    pub fn set_failure(&mut self, reason: &dyn std::fmt::Display) {
        self.failure = Some(printable(&reason.to_string()));
    }

    /// The graph after `parse`, a phase, or one of the suites `high`, `mid` and `low`. Of a phase that has run several
    /// times, `name` is the first run and `name:2` the second.
    ///
    /// # Errors
    /// If there is none.
    pub fn after(&self, name: &str) -> Result<&Snapshot, UnknownStep> {
        Ok(self.find(name)?.1)
    }

    pub(crate) fn find(&self, name: &str) -> Result<(usize, &Snapshot), UnknownStep> {
        let (mut known, wanted) = (Vec::new(), name.strip_suffix(":1").unwrap_or(name));
        for (index, step, graph) in self.graphs() {
            let run = self.steps[..=index].iter().filter(|earlier| earlier.name == step.name).count();
            known.push(if run == 1 { step.name.to_owned() } else { format!("{}:{run}", step.name) });
            if known.last().is_some_and(|last| last == wanted) {
                return Ok((index, graph));
            }
        }
        Err(UnknownStep { name: printable(name), known })
    }

    /// Each step that has a graph, with its index.
    pub(crate) fn graphs(&self) -> impl DoubleEndedIterator<Item = (usize, &Step, &Snapshot)> {
        self.steps.iter().enumerate().filter_map(|(index, step)| Some((index, step, step.graph.as_deref()?)))
    }

    /// Every graph as text, each under a line `== FUNCTION after STEP ==`, and then the machine code.
    pub fn text(&self) -> String {
        let heading = |what: &str| format!("== {} {what} ==\n", printable(self.name()));
        let graph =
            |(_, step, graph): (_, &Step, &Snapshot)| heading(&format!("after {}", step.name)) + &graph.text() + "\n";
        let instruction = |Instruction { offset, text, node }: &Instruction| match node.present() {
            Some(node) => format!("{offset:>#6x}  {text:<48}  // {}\n", node.number()),
            None => format!("{offset:>#6x}  {text}\n"),
        };
        let ending = match &self.failure {
            Some(failure) => heading("has failed") + failure + "\n",
            None if self.code.is_empty() => String::new(),
            None => heading("as machine code") + &self.code.iter().map(instruction).collect::<String>(),
        };
        self.graphs().map(graph).chain([ending]).collect()
    }

    /// Writes a file for [`save_new`] to name after `prefix` and the function, and returns its path.
    ///
    /// # Errors
    /// If it cannot be written.
    pub fn save(&self, folder: &Path, prefix: &str, format: Format) -> io::Result<PathBuf> {
        let (bytes, extension) = match format {
            Format::Bgv => (self.bgv()?, "bgv"),
            Format::Html => (self.html().into_bytes(), "html"),
            Format::Text => (self.text().into_bytes(), "txt"),
        };
        save_new(folder, &format!("{prefix}{}", self.name()), extension, &bytes)
    }

    /// Gives the last step its graph, unless that is the same as before and `even_unchanged` is false.
    fn keep(&mut self, g: &Graph<'_>, even_unchanged: bool) {
        let last = self.steps.iter().rev().find_map(|step| step.graph.clone());
        let graph = self.camera.take(g, last.as_deref());
        let gone = last.iter().flat_map(|last| &last.nodes).map(|node| node.id).filter(|&id| graph.get(id).is_none());
        let replaced = gone.map(|id| (id, g.current(id))).filter(|(_, heir)| graph.get(*heir).is_some()).collect();
        let step = self.steps.last_mut().expect("the step has just been added");
        step.replaced = replaced;
        step.graph = match last.filter(|last| last.is_same(&graph)) {
            Some(same) => even_unchanged.then_some(same),
            None => Some(Arc::new(graph)),
        };
    }

    fn list_calls(&mut self, g: &Graph<'_>) {
        if std::mem::replace(&mut self.logged, g.inlining_log().len()) == self.logged {
            return;
        }
        let call = |(depth, record): (usize, inlining::Record)| Call {
            depth,
            callee: self.camera.function_name(g, record.function),
            is_inlined: record.is_inlined(),
            reason: record.decision.reason,
            place: self.camera.place(g, record.position),
        };
        self.calls = inlining::decisions(g).into_iter().map(call).collect();
    }
}

impl Observer for Dump {
    fn wants_graphs(&self) -> bool {
        true
    }

    /// The phase is the step that was timed last.
    fn graph(&mut self, phase: &'static str, g: &Graph<'_>) {
        if self.steps.last().is_none_or(|last| last.name != phase || last.graph.is_some()) {
            self.timed(phase, Duration::ZERO);
        }
        let (detail, inlines) = ((self.detail)(phase), self.logged != g.inlining_log().len());
        if detail >= if phase == "parse" || inlines { Detail::Basic } else { Detail::Changes } {
            self.keep(g, detail == Detail::All);
        }
        self.list_calls(g);
    }

    fn suite_ended(&mut self, suite: &'static str, g: &Graph<'_>) {
        if (self.detail)(suite) >= Detail::Basic {
            self.steps.push(Step { name: suite, time: None, graph: None, replaced: Vec::new() });
            self.keep(g, true);
        }
    }

    fn timed(&mut self, step: &'static str, time: Duration) {
        self.steps.push(Step { name: step, time: Some(time), graph: None, replaced: Vec::new() });
    }
}
