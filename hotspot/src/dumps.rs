//! Sends finished dumps to IGV or into files, and recordings and diagnoses into files beside them. No failure here
//! stops the program.

use crate::Options;
use crate::failures::Diagnosis;
use crate::options::GraphTarget;
use crate::replay::Recording;
use sargasso_compiler::panic_message;
use sargasso_view::{Detail, Dump, Format, save_new};
use std::io::{self, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

/// How long a compiler thread waits for a listener that does not answer, or does not read.
const PATIENCE: Duration = Duration::from_secs(10);

/// The dumps of one VM.
pub struct Dumps {
    options: Options,
    is_wanted: bool,
    folder: PathBuf,
    uses_network: AtomicBool,
    folder_is_named: Once,
    failure_is_told: Once,
}

/// Writes a line to standard error in one piece, so that those of several threads do not mix.
pub fn tell(line: &str) {
    _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

impl Dumps {
    pub fn new(options: &Options) -> Self {
        let target = if options.dump_format == Format::Bgv { options.graph_target } else { GraphTarget::File };
        let own_folder = || {
            let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
            let parent = Path::new(if options.dumps_as_graal { "graal_dumps" } else { "sargasso_dumps" });
            parent.join(format!("{seconds}-{}", std::process::id()))
        };
        Self {
            is_wanted: options.dump.is_some() && target != GraphTarget::Disable,
            folder: options.dump_path.clone().unwrap_or_else(own_folder),
            uses_network: AtomicBool::new(target == GraphTarget::Network),
            options: options.clone(),
            folder_is_named: Once::new(),
            failure_is_told: Once::new(),
        }
    }

    /// Whether the options ask for graphs.
    pub fn is_wanted(&self) -> bool {
        self.is_wanted
    }

    /// An empty dump of the method `name`.
    pub fn begin(&self, name: &str) -> Dump {
        let levels = self.options.dump.clone().filter(|_| self.options.dump_format != Format::Html);
        Dump::new(name).with_detail(move |phase| levels.as_ref().map_or(Detail::All, |levels| levels.detail_of(phase)))
    }

    /// Hands over the dump of the compilation `id`. Its code is in use by now, so not even a panic changes that.
    pub fn deliver(&self, dump: &Dump, id: u32) {
        let deliver = || {
            let is_empty = dump.failure().is_none() && dump.steps().iter().all(|step| step.graph.is_none());
            if !is_empty && (!self.uses_network.load(Relaxed) || !self.send(dump)) {
                self.note(dump.save(&self.folder, &format!("{id}-"), self.options.dump_format));
            }
        };
        if let Err(payload) = catch_unwind(AssertUnwindSafe(deliver)) {
            tell(&format!("Sargasso cannot dump {}: {}", dump.name().escape_debug(), panic_message(&*payload)));
        }
    }

    pub fn save_recording(&self, recording: &Recording, id: u32) {
        self.note(save_new(&self.folder, &format!("{id}-{}", recording.method()), "replay", &recording.to_bytes()));
    }

    pub fn save_diagnosis(&self, diagnosis: &Diagnosis, id: u32) {
        let name = format!("{id}-{}", diagnosis.dump.name());
        match diagnosis.archive().and_then(|archive| save_new(&self.folder, &name, "zip", &archive)) {
            Ok(path) => tell(&format!("Sargasso has left its diagnosis in {}", path.display())),
            failed => self.note(failed),
        }
    }

    /// Whether it has arrived. After the first failure the network is left alone.
    fn send(&self, dump: &Dump) -> bool {
        let (Ok(bytes), Options { graph_host: host, graph_port: port, .. }) = (dump.bgv(), &self.options) else {
            return false;
        };
        let Err(error) = connect(host, *port).and_then(|mut stream| stream.write_all(&bytes)) else { return true };
        if self.uses_network.swap(false, Relaxed) {
            tell(&format!("Sargasso cannot send graphs to {host}:{port}, and writes files instead: {error}"));
        }
        false
    }

    fn note(&self, saved: io::Result<PathBuf>) {
        let folder = self.folder.display();
        match saved {
            Ok(_) if self.options.dump_path.is_some() => {}
            Ok(_) => self.folder_is_named.call_once(|| tell(&format!("Sargasso writes dumps to {folder}"))),
            Err(error) => {
                self.failure_is_told.call_once(|| tell(&format!("Sargasso cannot write dumps to {folder}: {error}")))
            }
        }
    }
}

fn connect(host: &str, port: u16) -> io::Result<TcpStream> {
    let mut connected = Err(io::Error::other("the name has no address"));
    for address in (host, port).to_socket_addrs()? {
        connected = connected.or_else(|_| TcpStream::connect_timeout(&address, PATIENCE));
    }
    connected.and_then(|stream| stream.set_write_timeout(Some(PATIENCE)).map(|()| stream))
}
