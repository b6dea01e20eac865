//! A real OpenSSH server for one world, and a wire to it that a test can cut.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use nix::unistd::geteuid;

use super::command::Running;
use super::{World, tools};

/// Run by root, sshd insists on this directory. It gets one in a mount namespace of its own.
const WITH_OWN_RUN: &str = "mount -t tmpfs tmpfs /run && mkdir /run/sshd && exec \"$@\"";

pub struct Sshd {
    process: Option<Running>,
    pub address: SocketAddr,
    host_key: String,
    authorized_keys: PathBuf,
}

impl World {
    /// Makes a key pair, and returns the path of its private half.
    pub fn keygen(&self, name: &str) -> PathBuf {
        let path = self.path(name);
        let keygen = self.command(tools::find("ssh-keygen"));
        keygen.args(["-q", "-t", "ed25519", "-N", "", "-f"]).args([&path]).run().ok();
        path
    }

    /// Listens on loopback, with keys and a config that are all inside this world.
    pub fn sshd(&self) -> Sshd {
        let key = self.keygen("host_key");
        let authorized_keys = self.write("authorized_keys", "");
        // Another test can take the port between the probe and sshd.
        self.until("sshd to listen", || {
            let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
            let config = format!(
                "ListenAddress {address}\nHostKey {key:?}\nAuthorizedKeysFile {authorized_keys:?}\n\
                 SetEnv HOME={:?}\nPidFile none\nStrictModes no\nPermitUserRC no\n\
                 AuthenticationMethods publickey\nMaxStartups 100\n",
                self.path("home"),
            );
            let mut sshd = self.command("sh").args(["-c", "exec \"$@\" 2>&1", "sh"]);
            if cfg!(target_os = "linux") && geteuid().is_root() && !Path::new("/run/sshd").exists()
            {
                sshd = sshd.args(["unshare", "--mount", "sh", "-c", WITH_OWN_RUN, "sh"]);
            }
            let sshd = sshd.args([tools::find("sshd")]).args(["-D", "-e", "-f"]);
            let process = sshd.args([self.write("sshd_config", config)]).spawn();
            let said = process.line();
            if said.contains("already in use") {
                return None;
            }
            assert!(said.starts_with("Server listening"), "{said}");
            let host_key = fs::read_to_string(key.with_extension("pub")).unwrap();
            let authorized_keys = authorized_keys.clone();
            Some(Sshd { process: Some(process), address, host_key, authorized_keys })
        })
    }

    /// Gives this world an `ssh` whose only config leads `alias` to `sshd`, by way of `address`.
    pub fn ssh_to(&self, alias: &str, sshd: &Sshd, address: SocketAddr, key: &Path) {
        let known_hosts = self.write("known_hosts", format!("{alias} {}", sshd.host_key));
        let config = format!(
            "Host {alias}\nHostName {}\nPort {}\nHostKeyAlias {alias}\nIdentityFile {key:?}\n\
             Host *\nIdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile {known_hosts:?}\n\
             GlobalKnownHostsFile /dev/null\nUpdateHostKeys no\nKexAlgorithms curve25519-sha256\n",
            address.ip(),
            address.port(),
        );
        let (ssh, config) = (tools::find("ssh"), self.write("ssh_config", config));
        let shim = self.write("bin/ssh", format!("#!/bin/sh\nexec {ssh:?} -F {config:?} \"$@\"\n"));
        fs::set_permissions(shim, fs::Permissions::from_mode(0o700)).unwrap();
    }
}

impl Sshd {
    /// Makes this the one line of `authorized_keys`.
    pub fn authorize(&self, line: &str) {
        // gang wants root's sshd above it. An ordinary user's is that inside a user namespace.
        let line = match geteuid().is_root() {
            true => line.to_owned(),
            false => line.replacen("command=\"", "command=\"unshare --map-root-user ", 1),
        };
        fs::write(&self.authorized_keys, line).unwrap();
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        let output = self.process.take().map(Running::kill);
        if let Some(output) = output.filter(|_| thread::panicking()) {
            eprintln!("=== sshd\n{}", output.stdout);
        }
    }
}

/// Told which connection a chunk is on and how many went before it there, says whether to cut.
type Rule = Box<dyn FnMut(usize, usize) -> bool + Send>;

/// Relays connections to a server, chunk by chunk.
pub struct Wire {
    pub address: SocketAddr,
    rule: Arc<Mutex<Rule>>,
    connections: Arc<AtomicUsize>,
}

impl Wire {
    pub fn to(server: SocketAddr) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let rule: Arc<Mutex<Rule>> = Arc::new(Mutex::new(Box::new(|_, _| false)));
        let connections = Arc::new(AtomicUsize::new(0));
        let address = listener.local_addr().unwrap();
        let wire = Self { address, rule: rule.clone(), connections: connections.clone() };
        thread::spawn(move || {
            for near in listener.incoming().map(Result::unwrap) {
                let connection = connections.fetch_add(1, Ordering::SeqCst);
                let far = TcpStream::connect(server).unwrap();
                let chunks = Arc::new(AtomicUsize::new(0));
                for (from, to) in [(&near, &far), (&far, &near)] {
                    let (from, to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                    let (rule, chunks) = (rule.clone(), chunks.clone());
                    let cut = move || {
                        rule.lock().unwrap()(connection, chunks.fetch_add(1, Ordering::SeqCst))
                    };
                    thread::spawn(move || relay(from, to, cut));
                }
            }
        });
        wire
    }

    /// Also numbers connections from 0 again.
    pub fn cut_when(&self, rule: impl FnMut(usize, usize) -> bool + Send + 'static) {
        *self.rule.lock().unwrap() = Box::new(rule);
        self.connections.store(0, Ordering::SeqCst);
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::SeqCst)
    }
}

fn relay(mut from: TcpStream, mut to: TcpStream, cut: impl Fn() -> bool) {
    let mut chunk = [0; 1 << 16];
    to.set_nodelay(true).ok();
    while let Ok(count @ 1..) = from.read(&mut chunk)
        && !cut()
        && to.write_all(&chunk[..count]).is_ok()
    {}
    // The other direction may have done this already.
    from.shutdown(Shutdown::Both).ok();
    to.shutdown(Shutdown::Both).ok();
}
