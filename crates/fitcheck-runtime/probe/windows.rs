//! Finds and maps the shared memory on Windows.
//!
//! A process finds the file by an environment variable. It then offers the memory under a name that holds its own
//! process id. A descendant that was started without an environment tries the names of its ancestors.

use core::ffi::c_void;
use core::ptr::{NonNull, null, null_mut};
use core::sync::atomic::Ordering::Relaxed;

use crate::shared_memory::{Header, MAGIC, MEMORY_VARIABLE};

type Handle = *mut c_void;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn TerminateProcess(process: Handle, status: u32) -> i32;
    fn GetCurrentProcessId() -> u32;
    fn OpenProcess(access: u32, inherits: i32, id: u32) -> Handle;
    fn GetEnvironmentVariableW(name: *const u16, value: *mut u16, length: u32) -> u32;
    fn CreateFileW(path: *const u16, access: u32, share: u32, _: *const c_void, how: u32, _: u32, _: Handle) -> Handle;
    fn CreateFileMappingW(file: Handle, _: *const c_void, protection: u32, _: u32, _: u32, name: *const u16) -> Handle;
    fn OpenFileMappingW(access: u32, inherits: i32, name: *const u16) -> Handle;
    fn MapViewOfFile(mapping: Handle, access: u32, _: u32, _: u32, length: usize) -> *mut c_void;
    fn CloseHandle(handle: Handle) -> i32;
}

#[link(name = "ntdll")]
unsafe extern "system" {
    fn NtQueryInformationProcess(process: Handle, class: u32, answer: *mut c_void, length: u32, _: *mut u32) -> i32;
}

const THIS_PROCESS: Handle = usize::MAX as Handle;
const NO_FILE: Handle = usize::MAX as Handle;
const GENERIC_READ_WRITE: u32 = 0xc000_0000;
const SHARE_ALL: u32 = 7;
const OPEN_EXISTING: u32 = 3;
const PAGE_READWRITE: u32 = 4;
const MAP_READ_WRITE: u32 = 6;
const QUERY_LIMITED_INFORMATION: u32 = 0x1000;
const LONGEST_PATH: usize = 1024;
/// How many ancestors are tried. Shells and scripts may stand between two programs that have the probe.
const MOST_ANCESTORS: usize = 8;

/// Ends the process without running any destructor or exit handler.
pub fn exit(status: u32) -> ! {
    loop {
        // SAFETY: the handle is always valid.
        unsafe { TerminateProcess(THIS_PROCESS, status) };
    }
}

pub fn map_memory() -> Option<*const Header> {
    // SAFETY: each name ends in a zero. The mapping stays open, and so keeps its name. A view is at least
    // a page long, so the header's first word can be read.
    unsafe {
        let ancestors = core::iter::successors(parent(GetCurrentProcessId()), |&id| parent(id));
        let offered = |id| NonNull::new(OpenFileMappingW(MAP_READ_WRITE, 0, name_for(id).as_ptr()));
        let mapping = named_by_variable().or_else(|| ancestors.take(MOST_ANCESTORS).find_map(offered))?;
        let header = NonNull::new(MapViewOfFile(mapping.as_ptr(), MAP_READ_WRITE, 0, 0, 0))?.cast::<Header>();
        (header.as_ref().magic.load(Relaxed) == MAGIC).then_some(header.as_ptr())
    }
}

/// Opens a mapping of the file that the variable names, and offers the mapping to descendants.
fn named_by_variable() -> Option<NonNull<c_void>> {
    let mut path = [0; LONGEST_PATH];
    // SAFETY: each name ends in a zero, and no more of the value is written than there is room for.
    unsafe {
        GetEnvironmentVariableW(wide(MEMORY_VARIABLE.to_bytes()).as_ptr(), path.as_mut_ptr(), LONGEST_PATH as u32 - 1);
        let file = CreateFileW(path.as_ptr(), GENERIC_READ_WRITE, SHARE_ALL, null(), OPEN_EXISTING, 0, null_mut());
        if file == NO_FILE {
            return None;
        }
        let mapping = CreateFileMappingW(file, null(), PAGE_READWRITE, 0, 0, name_for(GetCurrentProcessId()).as_ptr());
        CloseHandle(file);
        NonNull::new(mapping)
    }
}

fn parent(id: u32) -> Option<u32> {
    // This has the layout of `PROCESS_BASIC_INFORMATION`, whose last field is the parent's id.
    let mut basics = [0usize; 6];
    // SAFETY: the query writes no more than the length that it is given.
    unsafe {
        let process = NonNull::new(OpenProcess(QUERY_LIMITED_INFORMATION, 0, id))?.as_ptr();
        let status =
            NtQueryInformationProcess(process, 0, basics.as_mut_ptr().cast(), size_of_val(&basics) as u32, null_mut());
        CloseHandle(process);
        (status >= 0).then_some(basics[5] as u32)
    }
}

/// The name under which a process offers the memory. Its last eight letters spell the id, four bits to a letter.
fn name_for(id: u32) -> [u16; 32] {
    let mut name = *b"fitcheck-memory-........";
    for (letter, place) in name.iter_mut().rev().zip(0..8) {
        *letter = b'a' + ((id >> (4 * place)) & 15) as u8;
    }
    wide(&name)
}

/// Converts ASCII to UTF-16, padded with zeros.
fn wide(ascii: &[u8]) -> [u16; 32] {
    core::array::from_fn(|index| ascii.get(index).copied().unwrap_or_default().into())
}
