//! The tool's end of the socket, for `--cmd`. It reaches HotSpot as well.

use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::sys::socket::{getsockopt, sockopt};
use nix::unistd::Pid;
use rjvm_gc::address_map::TABLES;
use rjvm_natives::tools::system_message;

use super::{PROTOCOL_VERSION, TMP, socket_name, trigger_name};

const PATIENCE: Duration = Duration::from_secs(10);
const LOOK_AGAIN: Duration = Duration::from_millis(10);

/// Runs a diagnostic command in another process, and returns its output or what is wrong.
pub fn send_command(pid: &str, words: &[String]) -> Result<String, String> {
    let id = pid.parse().ok().filter(|&id| id > 0).ok_or(format!("{pid} is not a process id"))?;
    let line = shlex::try_join(words.iter().map(String::as_str)).map_err(|error| error.to_string())?;
    let exchange = || {
        let (mut stream, mut reply) = (connect(Pid::from_raw(id))?, Vec::new());
        write!(stream, "{PROTOCOL_VERSION}\0jcmd\0{line}\0\0\0")?;
        stream.read_to_end(&mut reply).map(|_| reply)
    };
    let reply =
        exchange().map_err(|error| format!("cannot attach to process {pid}: {}", system_message(&error)))?;
    match String::from_utf8_lossy(&reply).split_once('\n') {
        Some(("0", output)) => Ok(output.to_owned()),
        Some((_, fault)) => Err(fault.trim_end().to_owned()),
        None => Err(format!("process {pid} gave no answer")),
    }
}

fn connect(pid: Pid) -> io::Result<UnixStream> {
    kill(pid, None)?;
    let process = PathBuf::from(format!("/proc/{pid}"));
    let status = String::from_utf8_lossy(&fs::read(process.join("status"))?).into_owned();
    let last_word = |key| status.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().last();
    // In a container the process has another id, and another /tmp.
    let own_id = last_word("NSpid:").and_then(|id| id.parse().ok()).unwrap_or(pid.as_raw() as u32);
    let tmp = Some(process.join("root/tmp")).filter(|tmp| tmp.is_dir()).unwrap_or(TMP.into());
    let try_once = || {
        let stream = UnixStream::connect(tmp.join(socket_name(own_id))).ok()?;
        (getsockopt(&stream, sockopt::PeerCredentials).ok()?.pid() == pid.as_raw()).then_some(stream)
    };
    if let Some(stream) = try_once() {
        return Ok(stream);
    }

    // SIGQUIT would end nearly any other process.
    if !is_java(&process)? {
        return Err(io::Error::other("it is not a Java virtual machine"));
    }
    let caught = last_word("SigCgt:").and_then(|mask| u64::from_str_radix(mask, 16).ok()).unwrap_or(0);
    if caught >> (Signal::SIGQUIT as u32 - 1) & 1 == 0 {
        return Err(io::Error::other("it is still starting, or was started with -Xrs"));
    }
    let _trigger =
        tempfile::Builder::new().prefix(&trigger_name(own_id)).rand_bytes(0).make_in(&tmp, |path| {
            _ = fs::remove_file(path);
            fs::File::create_new(path)
        })?;
    kill(pid, Signal::SIGQUIT)?;
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        std::thread::sleep(LOOK_AGAIN);
        if let Some(stream) = try_once() {
            return Ok(stream);
        }
    }
    Err(io::Error::other("it does not answer, as with -XX:+DisableAttachMechanism"))
}

fn is_java(process: &Path) -> io::Result<bool> {
    let (maps, tables) = (fs::read(process.join("maps"))?, format!("{:x}-", TABLES.start));
    Ok(String::from_utf8_lossy(&maps)
        .lines()
        .any(|line| line.starts_with(&tables) || line.contains("/libjvm.so")))
}
