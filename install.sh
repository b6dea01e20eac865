#!/bin/sh
# Installs gang. Nothing runs before the last line, so a download that was cut short does nothing.
set -eu

usage() {
	cat <<'USAGE'
usage: install.sh [--demo | --latest] [GIT_URL]

Installs tmux if it is missing, then builds and installs gang: from the checkout
that holds this script or, given a git URL, from that repository's newest vX.Y.Z
tag (its default branch if it has none). With neither, it uses the last URL.
If Claude Code is installed and has no status line, it is given gang's.

  --demo     then run `gang demo`, a team of scripted agents
  --latest   only print the repository's newest tag
  --help     print this

GANGLINE_BIN                where gang goes (default ~/.local/bin)
GANGLINE_REPO               the git URL, if no argument gives one
GANGLINE_HOME               where its checkout is kept (default ~/.local/share/gangline)
GANGLINE_RELEASE_BASE_URL   try URL/vX.Y.Z/gang-TARGET.tar.gz before building
GANGLINE_CLAUDE_STATUSLINE  1 installs Claude Code's status line even without claude on PATH
CARGO_TARGET_DIR            where the build goes (default target/ in the checkout)
USAGE
}

say() { printf 'install.sh: %s\n' "$*" >&2; }
die() { say "$@"; exit 1; }
misuse() { say "$*; see install.sh --help"; exit 2; }
have() { command -v "$1" >/dev/null; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }
is_checkout() { grep -qs '^name = "gang"' "$1/Cargo.toml"; }

absolute() {
	case $1 in
	/*) printf '%s\n' "$1" ;;
	*) printf '%s\n' "$PWD/$1" ;;
	esac
}

install_tmux() {
	say "installing tmux"
	if have brew; then
		brew install tmux
	elif have apt-get; then
		as_root apt-get update -qq &&
			as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq tmux
	elif have dnf; then
		as_root dnf install -y tmux
	elif have pacman; then
		as_root pacman -S --noconfirm tmux
	elif have apk; then
		as_root apk add tmux
	else
		return 1
	fi
}

# Sets $source and $release from the checkout that holds this script, if one does.
use_checkout() {
	source=$(absolute "$(dirname "$0")")
	[ -f "$0" ] && is_checkout "$source" || return 1
	release=$(sed -n 's/^version = "\(.*\)".*/v\1/p' "$source/Cargo.toml" | head -n 1)
}

# Sets $source to the kept checkout, $repo if it was not given, and $release if $repo has one.
find_release() {
	source=$(absolute "${GANGLINE_HOME:-$HOME/.local/share/gangline}")
	[ -n "$repo" ] || [ -d "$source/.git" ] ||
		misuse "$source holds no earlier install, so give a git URL or set GANGLINE_REPO"
	have git || die "installing from a repository needs git; install it and run this again"
	[ -n "$repo" ] || repo=$(git -C "$source" remote get-url origin) || exit 1
	[ ! -e "$repo" ] || repo=$(absolute "$repo")
	tags=$(git ls-remote --tags --refs --sort=-version:refname -- "$repo") ||
		die "cannot read the repository $repo; check the URL"
	release=$(printf '%s\n' "$tags" | sed -nE 's|.*refs/tags/(v[0-9]+\.[0-9]+\.[0-9]+)$|\1|p' | head -n 1)
}

# Brings the kept checkout to the newest release.
use_repository() {
	find_release
	if [ ! -d "$source/.git" ]; then
		git clone --quiet -- "$repo" "$source" ||
			die "cannot clone into $source; set GANGLINE_HOME to a new or empty directory"
	elif ! is_checkout "$source"; then
		die "$source is a checkout of something else; set GANGLINE_HOME to another directory"
	elif ! git -C "$source" diff --quiet HEAD; then
		die "$source has uncommitted changes; stash them or set GANGLINE_HOME to another directory"
	fi
	git -C "$source" remote set-url origin "$repo"
	ref=${release:+"+refs/tags/$release:refs/tags/$release"}
	git -C "$source" fetch --quiet origin "${ref:-HEAD}"
	git -C "$source" checkout --quiet --detach FETCH_HEAD
	is_checkout "$source" || die "$repo does not hold gang; check the URL, and remove $source"
}

target() {
	machine=$(uname -m | sed 's/^arm64$/aarch64/')
	case $(uname) in
	Darwin) echo "$machine-apple-darwin" ;;
	*) echo "$machine-unknown-linux-gnu" ;;
	esac
}

sha256() {
	if have sha256sum; then sha256sum; else shasum -a 256; fi
}

# Stages the prebuilt binary of $release, if there is one that is intact and runs here.
download() {
	[ -n "${GANGLINE_RELEASE_BASE_URL:-}" ] && [ -n "$release" ] || return 1
	url=${GANGLINE_RELEASE_BASE_URL%/}/$release/gang-$(target).tar.gz
	url=$(printf '%s\n' "$url" | sed 's/ /%20/g')
	if ! curl -fsSLg -o "$stage/archive" "$url" || ! sum=$(curl -fsSLg "$url.sha256"); then
		problem="cannot be downloaded with its checksum"
	elif [ "$(sha256 <"$stage/archive" | cut -c 1-64)" != "$(printf '%.64s' "$sum")" ]; then
		problem="does not match its checksum"
	elif ! tar -xzof "$stage/archive" -C "$stage" gang || ! "$stage/gang" version >/dev/null; then
		problem="holds no gang that runs here"
	else
		return 0
	fi
	say "$url $problem; building from source"
	return 1
}

# Stages a binary built from $source.
build() {
	have cargo || die "building gang needs Rust; install it from https://rustup.rs and run this again"
	output=$(absolute "${CARGO_TARGET_DIR:-$source/target}")
	# The caller's directory may pin another toolchain, or configure cargo for another project.
	(cd "$source" && cargo build --locked --release --target-dir "$output") ||
		die "the build failed, and nothing was installed"
	cp "$output/release/gang" "$stage/gang"
	"$stage/gang" version >/dev/null || die "what was built does not run, and was not installed"
}

install_gang() {
	# The stage is beside the destination, so that one rename replaces even a running gang.
	if ! mkdir -p "$bin" || ! stage=$(mktemp -d "$bin/.gang-XXXXXX"); then
		die "cannot write to $bin; set GANGLINE_BIN to a directory of yours"
	fi
	trap 'rm -rf "$stage"' EXIT
	trap 'exit 1' HUP INT TERM
	download || build
	chmod 755 "$stage/gang"
	mv -f "$stage/gang" "$bin/"
	rm -rf "$stage"

	say "installed $bin/gang"
	case :$PATH: in
	*:"$bin":* | *:"$bin"/:*) ;;
	*) say "$bin is not on your PATH; add this to your shell's profile: export PATH=\"$bin:\$PATH\"" ;;
	esac
}

main() {
	demo=false
	latest=false
	url=
	for argument; do
		case $argument in
		--demo) demo=true ;;
		--latest) latest=true ;;
		-h | --help) usage && return ;;
		-*) misuse "unknown option $argument" ;;
		*)
			[ -z "$url" ] || misuse "give one git URL, not $url and $argument"
			url=$argument
			;;
		esac
	done
	repo=${url:-${GANGLINE_REPO:-}}
	bin=$(absolute "${GANGLINE_BIN:-$HOME/.local/bin}")
	bin=${bin%/}

	if $latest; then
		find_release
		[ -n "$release" ] || die "$repo has no vX.Y.Z tag"
		echo "$release"
		return
	fi
	if [ -n "$repo" ] || ! use_checkout; then use_repository; fi
	have "${GANG_TMUX:-tmux}" || install_tmux </dev/null ||
		die "cannot install tmux; install it and run this again"
	install_gang

	if have claude || [ "${GANGLINE_CLAUDE_STATUSLINE:-}" = 1 ]; then
		say "giving Claude Code gang's status line, unless it has one"
		"$bin/gang" statusline --install ||
			say "warning: Claude Code's status line was not installed; try: gang statusline --install"
	fi
	if $demo; then
		# When this script is piped to a shell, the terminal is only on stdout.
		if [ -t 1 ] && [ ! -t 0 ]; then exec "$bin/gang" demo <&1; fi
		exec "$bin/gang" demo
	fi
}

main "$@"
