//! A machine to install on, with a repository to install from.
//!
//! A release build takes minutes, so its cargo is a script. That hands over the file `program` if
//! the source has one, and otherwise the gang under test.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, process};

use crate::support::command::Command;
use crate::support::{World, tools};

pub const CURRENT: &str = env!("CARGO_PKG_VERSION");
const INSTALLER: &str = include_str!("../../../install.sh");
const BIN: &str = "home/.local/bin";

/// All that is on the machine's `PATH` besides tmux, git and cargo: no package manager, no harness.
const PROGRAMS: &str = "cat chmod cp curl cut dirname grep gzip head id mkdir mktemp mv rm sed sh \
    sleep tar uname";
const CARGO: &str = r#"
[ "$1 $2 $3 $4" = "build --locked --release --target-dir" ] && [ -f Cargo.lock ] || exit 101
mkdir -p "$5/release"
if [ -f program ]; then cp program "$5/release/gang"; else cp "$BUILT" "$5/release/gang"; fi"#;

pub struct Site {
    pub world: World,
}

impl Site {
    pub fn new() -> Self {
        let mut world = World::new();
        world.set_env("PATH", world.path("bin"));
        world.set_env("BUILT", tools::GANG);
        PROGRAMS.split(' ').for_each(|program| world.provide(program));
        world.provide(if cfg!(target_os = "macos") { "shasum" } else { "sha256sum" });
        let site = Self { world };
        site.hide("gang");
        site.program("cargo", CARGO);
        site
    }

    /// Builds are kept, so only the first compiles the libraries.
    pub fn with_real_cargo() -> Self {
        let mut site = Self::new();
        for name in ["HOME", "PATH", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"] {
            site.world.set_env(&format!("REAL_{name}"), env::var_os(name).unwrap_or_default());
        }
        site.world.set_env("REAL_CARGO", env!("CARGO"));
        site.world.set_env("CARGO_TARGET_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/install"));
        let script = r#"export HOME="$REAL_HOME" PATH="$REAL_PATH"
            export CARGO_HOME="${REAL_CARGO_HOME:-$HOME/.cargo}"
            export RUSTUP_HOME="${REAL_RUSTUP_HOME:-$HOME/.rustup}"
            [ -z "$REAL_RUSTUP_TOOLCHAIN" ] || export RUSTUP_TOOLCHAIN="$REAL_RUSTUP_TOOLCHAIN"
            exec "$REAL_CARGO" --offline "$@""#;
        site.program("cargo", script);
        site
    }

    /// Puts a shell script on `PATH`.
    pub fn program(&self, name: &str, script: &str) {
        self.hide(name);
        symlink(self.script(&format!("scripts/{name}"), script), self.world.path("bin").join(name))
            .unwrap();
    }

    /// Written by a shell: a file that this process had open could be busy when it is run.
    fn script(&self, path: &str, script: &str) -> PathBuf {
        let path = self.world.write(format!("{path}.new"), format!("#!/bin/sh\n{script}\n"));
        let publish = r#"cp "$1" "${1%.new}" && chmod +x "${1%.new}" && rm "$1""#;
        self.world.command("sh").args(["-c", publish, "sh"]).args([&path]).run().ok();
        path.with_extension("")
    }

    pub fn hide(&self, name: &str) {
        let link = self.world.path("bin").join(name);
        if link.is_symlink() {
            fs::remove_file(link).unwrap();
        }
    }

    /// The installer as `curl | sh` runs it.
    pub fn install(&self) -> Command {
        self.world.command("sh").args(["-s", "--"]).stdin(INSTALLER)
    }

    pub fn gang_path(&self) -> PathBuf {
        self.world.path(BIN).join("gang")
    }

    pub fn gang<const N: usize>(&self, args: [&str; N]) -> Command {
        self.world.command(self.gang_path()).args(args)
    }

    #[track_caller]
    pub fn installed(&self) -> String {
        self.gang(["version"]).run().ok().stdout.trim_end().replace("gang ", "")
    }

    /// What is in the directory that gang is installed to.
    pub fn files(&self) -> Vec<std::ffi::OsString> {
        let entries = fs::read_dir(self.world.path(BIN)).unwrap();
        entries.map(|entry| entry.unwrap().file_name()).collect()
    }

    pub fn url(&self) -> String {
        format!("file://{}", self.world.path("repo").display())
    }

    pub fn release(&self, version: &str) {
        self.publish(version, Some(&format!("v{version}")));
    }

    /// Commits a source that builds to the real gang or, at any other version, to a stand-in.
    pub fn publish(&self, version: &str, tag: Option<&str>) {
        self.world.write("repo/Cargo.toml", format!("name = \"gang\"\nversion = \"{version}\"\n"));
        self.world.write("repo/Cargo.lock", "");
        if version != CURRENT {
            self.stand_in("repo/program", version);
        }
        self.commit();
        tag.into_iter().for_each(|tag| self.tag(tag));
    }

    pub fn tag(&self, tag: &str) {
        self.git(&["tag", "-am", tag, tag]);
    }

    /// A gang that only knows its version, and repeats any other command.
    pub fn stand_in(&self, path: &str, version: &str) {
        self.script(path, &format!(r#"[ "$1" = version ] && echo gang {version} || echo "$*""#));
    }

    pub fn commit(&self) {
        self.git(&["init", "-q"]);
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", "A version"]);
    }

    fn git(&self, args: &[&str]) {
        let git = self.world.command("git").cwd(self.world.path("repo"));
        git.args(["-c", "user.name=A", "-c", "user.email=a@example.com"]).args(args).run().ok();
    }

    /// Runs `cargo package` on this checkout, and returns the unpacked crate.
    pub fn unpack_package(&self) -> PathBuf {
        let target = self.world.path("tmp").display().to_string();
        let package = ["package", "--frozen", "--no-verify", "--allow-dirty", "--target-dir"];
        cargo(env!("CARGO_MANIFEST_DIR").as_ref(), package.into_iter().chain([&*target]));
        let archive = format!("{target}/package/gang-{CURRENT}.crate");
        self.world.command("tar").args(["-xzf", &archive, "-C", &target]).run().ok();
        Path::new(&target).join(format!("gang-{CURRENT}"))
    }
}

/// The real cargo, which needs the real environment to find its registry.
#[track_caller]
pub fn cargo<'a>(dir: &Path, args: impl IntoIterator<Item = &'a str>) {
    let output = process::Command::new(env!("CARGO")).args(args).current_dir(dir).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
