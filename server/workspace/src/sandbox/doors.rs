//! Under bubblewrap each command has a network of its own. A *door* is a Unix socket that leads to
//! some loopback ports of another: the granted ones of the host, or those of a background command.
//!
//! A visitor sends a port as two bytes and is connected to it. Port 0 asks for the list.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use tempfile::TempDir;

/// How soon a command finds a port that a background command opens after it has started.
const POLL: Duration = Duration::from_millis(100);

/// The host's door, open for as long as this is kept.
pub(crate) struct HostDoor {
    folder: TempDir,
    is_closed: Arc<AtomicBool>,
}

impl HostDoor {
    pub(crate) fn open(ports: Vec<u16>) -> io::Result<Self> {
        let door = Self { folder: private_folder()?, is_closed: Arc::default() };
        serve(
            UnixListener::bind(door.folder().join("host"))?,
            move || ports.clone(),
            door.is_closed.clone(),
        );
        Ok(door)
    }

    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }
}

impl Drop for HostDoor {
    fn drop(&mut self) {
        self.is_closed.store(true, Ordering::Relaxed);
        // Wakes the thread that waits for visitors.
        let _ = UnixStream::connect(self.folder().join("host"));
    }
}

/// Under the system's temporary folder, since a socket's path must be short.
pub(crate) fn private_folder() -> io::Result<TempDir> {
    tempfile::Builder::new()
        .prefix("cascade-")
        .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
        .tempdir()
}

/// In the supervisor: listens on the ports behind the doors in `folders`, and opens `own_door`.
pub(super) fn connect(folders: &[PathBuf], own_door: Option<&Path>) -> io::Result<()> {
    let bridged = Arc::new(Mutex::new(BTreeSet::new()));
    if let Some(door) = own_door {
        let bridged = bridged.clone();
        serve(
            UnixListener::bind(door)?,
            move || (&listening_ports() - &*bridged.lock()).into_iter().collect(),
            Arc::default(),
        );
    }
    let (folders, own_door) = (folders.to_vec(), own_door.map(Path::to_owned));
    let bridge_new_ports = move || {
        let doors = folders
            .iter()
            .flat_map(|folder| folder.read_dir().into_iter().flatten().flatten())
            .map(|entry| entry.path());
        for door in doors.filter(|door| Some(door) != own_door.as_ref()) {
            let ports = ports_behind(&door).unwrap_or_default();
            ports
                .into_iter()
                .filter(|port| bridged.lock().insert(*port))
                .for_each(|port| bridge(port, &door));
        }
        !folders.is_empty()
    };
    if bridge_new_ports() {
        thread::spawn(move || {
            while bridge_new_ports() {
                thread::sleep(POLL)
            }
        });
    }
    Ok(())
}

fn serve(
    door: UnixListener,
    ports: impl Fn() -> Vec<u16> + Send + Sync + 'static,
    is_closed: Arc<AtomicBool>,
) {
    let ports = Arc::new(ports);
    let admit = move |mut visitor: UnixStream| -> io::Result<()> {
        let mut wanted = [0; 2];
        visitor.read_exact(&mut wanted)?;
        match u16::from_be_bytes(wanted) {
            0 => visitor
                .write_all(&ports().into_iter().flat_map(u16::to_be_bytes).collect::<Vec<_>>()),
            port if ports().contains(&port) => {
                join(visitor, TcpStream::connect(("localhost", port))?)
            }
            _ => Ok(()),
        }
    };
    thread::spawn(move || {
        for visitor in door.incoming().take_while(|_| !is_closed.load(Ordering::Relaxed)).flatten()
        {
            let admit = admit.clone();
            thread::spawn(move || admit(visitor));
        }
    });
}

fn knock(door: &Path, port: u16) -> io::Result<UnixStream> {
    let mut stream = UnixStream::connect(door)?;
    stream.write_all(&port.to_be_bytes())?;
    Ok(stream)
}

fn ports_behind(door: &Path) -> io::Result<Vec<u16>> {
    let (mut stream, mut bytes) = (knock(door, 0)?, Vec::new());
    stream.set_read_timeout(Some(Duration::from_secs(1)))?;
    stream.read_to_end(&mut bytes)?;
    Ok(bytes.as_chunks().0.iter().map(|port| u16::from_be_bytes(*port)).collect())
}

fn bridge(port: u16, door: &Path) {
    for listener in ["127.0.0.1", "::1"]
        .into_iter()
        .filter_map(|address| TcpListener::bind((address, port)).ok())
    {
        let door = door.to_owned();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let door = door.clone();
                thread::spawn(move || join(knock(&door, port)?, client));
            }
        });
    }
}

fn join(unix: UnixStream, tcp: TcpStream) -> io::Result<()> {
    tcp.set_nodelay(true)?;
    thread::scope(|scope| {
        scope.spawn(|| (io::copy(&mut &unix, &mut &tcp), tcp.shutdown(Shutdown::Write)));
        let _ = io::copy(&mut &tcp, &mut &unix);
        unix.shutdown(Shutdown::Write)
    })
}

/// Those of this process's network. Linux alone says.
pub(crate) fn listening_ports() -> BTreeSet<u16> {
    let table: String = ["/proc/net/tcp", "/proc/net/tcp6"]
        .iter()
        .filter_map(|table| std::fs::read_to_string(table).ok())
        .collect();
    let port_of = |row: &str| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [_, address, _, "0A", ..] => u16::from_str_radix(address.rsplit(':').next()?, 16).ok(),
        _ => None,
    };
    table.lines().filter_map(port_of).collect()
}
