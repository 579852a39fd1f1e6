//! Refuses a job's writes by means of integrity levels.
//!
//! A process whose token has the low integrity level can write only to files and folders that are labelled low.

use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::process::Child;
use std::ptr::null_mut;

use windows_sys::Win32::Security::Authorization::{SE_FILE_OBJECT, SetNamedSecurityInfoW};
use windows_sys::Win32::Security::{
    ACL_REVISION, AddMandatoryAce, CONTAINER_INHERIT_ACE, InitializeAcl, LABEL_SECURITY_INFORMATION,
    OBJECT_INHERIT_ACE, SID, SID_AND_ATTRIBUTES, SID_IDENTIFIER_AUTHORITY, SetTokenInformation, TOKEN_ADJUST_DEFAULT,
    TOKEN_MANDATORY_LABEL, TokenIntegrityLevel,
};
use windows_sys::Win32::System::Threading::OpenProcessToken;

use super::checked;

/// The security identifier of the low integrity level, `S-1-16-4096`.
const LOW_LEVEL: SID = SID {
    Revision: 1,
    SubAuthorityCount: 1,
    IdentifierAuthority: SID_IDENTIFIER_AUTHORITY { Value: [0, 0, 0, 0, 0, 16] },
    SubAuthority: [4096],
};
const SE_GROUP_INTEGRITY: u32 = 0x20;
const NO_WRITE_UP: u32 = 1;

/// Lowers the level of a process that has not begun to run. Every process that it starts inherits the level.
pub fn restrict(process: &Child) -> io::Result<()> {
    let mut token = null_mut();
    let mut level = LOW_LEVEL;
    let label = TOKEN_MANDATORY_LABEL {
        Label: SID_AND_ATTRIBUTES { Sid: (&raw mut level).cast(), Attributes: SE_GROUP_INTEGRITY },
    };
    // SAFETY: the process's handle is open, the token's handle is new, and the label and its level outlive the call.
    unsafe {
        checked(OpenProcessToken(process.as_raw_handle(), TOKEN_ADJUST_DEFAULT, &mut token))?;
        let token = OwnedHandle::from_raw_handle(token);
        let size = (size_of_val(&label) + size_of_val(&level)) as u32;
        checked(SetTokenInformation(token.as_raw_handle(), TokenIntegrityLevel, (&raw const label).cast(), size))
    }
}

/// Lets restricted processes write to a file, or to a folder and all its contents. The label stays after the run.
pub fn allow_writes(path: &Path) -> io::Result<()> {
    let name: Vec<u16> = path.as_os_str().encode_wide().chain([0]).collect();
    let mut level = LOW_LEVEL;
    let mut buffer = [0u32; 16];
    let size = size_of_val(&buffer) as u32;
    let list = buffer.as_mut_ptr().cast();
    let inheritance = OBJECT_INHERIT_ACE | CONTAINER_INHERIT_ACE;
    // SAFETY: the buffer has room for an access control list with one entry, and the name ends in a zero.
    let status = unsafe {
        checked(InitializeAcl(list, size, ACL_REVISION))?;
        checked(AddMandatoryAce(list, ACL_REVISION, inheritance, NO_WRITE_UP, (&raw mut level).cast()))?;
        SetNamedSecurityInfoW(
            name.as_ptr(),
            SE_FILE_OBJECT,
            LABEL_SECURITY_INFORMATION,
            null_mut(),
            null_mut(),
            null_mut(),
            list,
        )
    };
    if status == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(status as i32)) }
}
