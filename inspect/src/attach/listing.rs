//! The file through which `jps` and `jcmd -l` list this process, in the format of HotSpot's counters.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use nix::unistd::{Uid, User};
use rjvm_runtime::Vm;

use super::{TMP, make_until_exit};

const PROLOGUE_SIZE: usize = 32;
const ENTRY_HEADER_SIZE: usize = 20;
/// Tools map the file, and insist on whole pages.
const PAGE_SIZE: usize = 4096;

/// Failure is silent, as on HotSpot: the program runs on, and a tool that knows its id can still attach.
pub fn announce(vm: &Vm) {
    super::listener::remove_stale_socket();
    let Ok(Some(user)) = User::from_uid(Uid::effective()) else { return };
    let folder = Path::new(TMP).join(format!("hsperfdata_{}", user.name));
    let path = folder.join(std::process::id().to_string());
    _ = DirBuilder::new().mode(0o755).create(&folder);
    // Anyone could have made the folder, or a link of its name.
    if fs::symlink_metadata(&folder)
        .is_ok_and(|it| it.is_dir() && it.uid() == user.uid.as_raw() && it.mode() & 0o022 == 0)
    {
        remove_leftovers(&folder);
        make_until_exit(&path, || create(&path, &counters(vm)));
    }
}

/// A killed VM leaves its file. A live one holds a lock on it, or is an older HotSpot that has a process.
fn remove_leftovers(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let Some(pid) = entry.file_name().to_str().and_then(|name| name.parse::<u32>().ok()) else {
            continue;
        };
        let is_over = pid == std::process::id() || !Path::new(&format!("/proc/{pid}")).exists();
        if is_over
            && entry.file_type().is_ok_and(|it| it.is_file())
            && fs::File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok())
        {
            _ = fs::remove_file(entry.path());
        }
    }
}

fn create(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
    file.try_lock()?;
    file.write_all(contents)?;
    // The lock lasts as long as the process.
    std::mem::forget(file);
    Ok(())
}

fn counters(vm: &Vm) -> Vec<u8> {
    let arguments = vm.options.vm_arguments.join(" ".as_ref());
    let is_attachable = !vm.options.flags.disable_attach_mechanism;
    let texts: [(&str, &[u8]); 5] = [
        ("sun.rt.javaCommand", vm.options.property("sun.java.command").unwrap_or_default().as_bytes()),
        ("java.rt.vmArgs", arguments.as_bytes()),
        ("java.rt.vmFlags", b""),
        ("sun.rt.jvmCapabilities", if is_attachable { b"10" } else { b"00" }),
        ("java.property.java.vm.name", b"rjvm"),
    ];
    let entries: Vec<u8> = texts.iter().flat_map(|(name, text)| text_entry(name, text)).collect();
    let (little_endian, version, is_ready, overflow, changed) = (1, [2, 0], 1, 0u32, 0u64);
    let mut file = [
        &0xCAFE_C0C0u32.to_be_bytes()[..],
        &[little_endian, version[0], version[1], is_ready],
        &((PROLOGUE_SIZE + entries.len()) as u32).to_le_bytes(),
        &overflow.to_le_bytes(),
        &changed.to_le_bytes(),
        &(PROLOGUE_SIZE as u32).to_le_bytes(),
        &(texts.len() as u32).to_le_bytes(),
        &entries,
    ]
    .concat();
    file.resize(file.len().next_multiple_of(PAGE_SIZE), 0);
    file
}

fn text_entry(name: &str, text: &[u8]) -> Vec<u8> {
    let (element_type, is_supported, unit_is_text, is_constant) = (b'B', 1, 5, 1);
    let text_offset = ENTRY_HEADER_SIZE + name.len() + 1;
    let length = (text_offset + text.len() + 1).next_multiple_of(size_of::<u64>());
    let number = |value: usize| (value as u32).to_le_bytes();
    let kind = [element_type, is_supported, unit_is_text, is_constant];
    let header =
        [number(length), number(ENTRY_HEADER_SIZE), number(text.len() + 1), kind, number(text_offset)];
    let mut entry = [header.as_flattened(), name.as_bytes(), &[0], text].concat();
    entry.resize(length, 0);
    entry
}
