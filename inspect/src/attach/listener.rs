//! The VM's end of the socket.

use std::fs::{self, Permissions};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::sys::socket::{getsockopt, sockopt};
use nix::unistd::Uid;
use rjvm_options::Flag;
use rjvm_runtime::Thread;

use super::{PROTOCOL_VERSION, TMP, make_until_exit, socket_name, trigger_name};
use crate::live::commands::{self, Answer};

const LONGEST_REQUEST: u64 = 16 << 10;
/// A tool that stalls must not keep the others out.
const PATIENCE: Duration = Duration::from_secs(30);

fn socket_path() -> PathBuf {
    Path::new(TMP).join(socket_name(std::process::id()))
}

fn is_trusted(user: u32) -> bool {
    Uid::from_raw(user).is_root() || user == Uid::effective().as_raw()
}

/// One that a killed process of the same id has left would keep tools from asking for a new one.
pub(super) fn remove_stale_socket() {
    if UnixStream::connect(socket_path()).is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
    {
        _ = fs::remove_file(socket_path());
    }
}

/// Starts to listen, if a tool has asked for that.
pub fn accept_attachment(thread: &Thread) -> bool {
    let trigger = trigger_name(std::process::id());
    let is_in = |folder: &str| {
        fs::symlink_metadata(Path::new(folder).join(&trigger)).is_ok_and(|file| is_trusted(file.uid()))
    };
    if thread.vm().options.flags.disable_attach_mechanism || !(is_in(".") || is_in(TMP)) {
        return false;
    }
    let path = socket_path();
    if UnixStream::connect(&path).is_ok_and(|stream| {
        getsockopt(&stream, sockopt::PeerCredentials)
            .is_ok_and(|peer| peer.pid() as u32 == std::process::id())
    }) {
        return true;
    }
    let Some(listener) = make_until_exit(&path, || bind(&path)) else { return false };
    let started = thread.start_service("Attach Listener", Box::new(move |thread| serve(thread, &listener)));
    if started.is_err() {
        thread.take_exception();
        _ = fs::remove_file(path);
    }
    started.is_ok()
}

/// The socket gets its name only once it is private.
fn bind(path: &Path) -> io::Result<UnixListener> {
    let draft = path.with_added_extension("tmp");
    _ = fs::remove_file(&draft);
    let listener = UnixListener::bind(&draft)?;
    fs::set_permissions(&draft, Permissions::from_mode(0o600))?;
    // The tools refuse a socket of another group, which a folder with the set-group-id bit would give it.
    std::os::unix::fs::lchown(&draft, None, Some(nix::unistd::Gid::effective().as_raw()))?;
    fs::rename(&draft, path).map(|()| listener)
}

fn serve(thread: &Thread, listener: &UnixListener) {
    loop {
        let Ok((mut stream, _)) = thread.in_native(|| listener.accept()) else {
            // The process may be out of descriptors for now.
            thread.in_native(|| std::thread::sleep(Duration::from_secs(1)));
            continue;
        };
        let Ok(request) = thread.in_native(|| read_request(&stream)) else { continue };
        let reply = match perform(thread, &request) {
            Ok(output) => format!("0\n{output}"),
            Err(fault) => format!("-1\n{fault}\n"),
        };
        // A tool that has gone away needs no answer.
        _ = thread.in_native(|| stream.write_all(reply.as_bytes()));
    }
}

fn read_request(stream: &UnixStream) -> io::Result<[String; 5]> {
    if !is_trusted(getsockopt(stream, sockopt::PeerCredentials)?.uid()) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    let (mut reader, mut request) = (BufReader::new(stream.take(LONGEST_REQUEST)), <[String; 5]>::default());
    for text in &mut request {
        let mut bytes = Vec::new();
        reader.read_until(0, &mut bytes)?;
        *text = String::from_utf8_lossy(bytes.strip_suffix(&[0]).ok_or(io::ErrorKind::UnexpectedEof)?)
            .into_owned();
    }
    Ok(request)
}

/// Most operations are older spellings of a diagnostic command.
fn perform(thread: &Thread, [version, operation, first, second, third]: &[String; 5]) -> Answer {
    let run = |words: &[&str]| {
        commands::execute(
            thread,
            words.iter().filter(|word| !word.is_empty()).map(|word| (*word).to_owned()).collect(),
        )
    };
    let all_unless_live = |word: &str| if word == "-all" { "-all" } else { "" };
    match operation.as_str() {
        _ if version != PROTOCOL_VERSION => {
            Err(format!("Version {version} of the protocol is not supported."))
        }
        "jcmd" => commands::execute_line(thread, first),
        "threaddump" => run(&["Thread.print", if first.contains("-l") { "-l" } else { "" }]),
        "inspectheap" => {
            let histogram = run(&["GC.class_histogram", all_unless_live(first)])?;
            match second.is_empty() {
                true => Ok(histogram),
                false => fs::write(second, histogram)
                    .map(|()| format!("Heap inspection file created: {second}\n"))
                    .map_err(|error| format!("Failed to create {second}: {error}")),
            }
        }
        "dumpheap" => {
            let level = if third.is_empty() { String::new() } else { format!("-gz={third}") };
            run(&["GC.heap_dump", all_unless_live(second), &level, &format!("filename={first}")])
        }
        "properties" => run(&["VM.system_properties"]),
        "setflag" => run(&[
            "VM.set_flag",
            first,
            match second.as_str() {
                "0" if Flag::named(first).is_some_and(Flag::is_boolean) => "false",
                "1" if Flag::named(first).is_some_and(Flag::is_boolean) => "true",
                value => value,
            },
        ]),
        "printflag" => Ok(Flag::named(first).map_or(format!("no such flag '{first}'\n"), |flag| {
            flag.as_option(&thread.vm().current_flags()) + "\n"
        })),
        "load" => Err("rjvm does not support agents.".into()),
        _ => Err(format!("Operation {operation} not recognized!")),
    }
}
